#!/usr/bin/env bash
# Usage: cases.sh CASE BUILD_FOLDER
# CMakeLists.txt gives the tools and the library folder in the environment.

set -euo pipefail

build=$2
here=$(dirname "$(realpath "$0")")
root=$(realpath "$here/../..")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
tree="$work/moved tree"
softmax=$root/examples/softmax.aj
unset LD_LIBRARY_PATH

fail() { echo "$1" && exit 1; }

# Runs a command, which must end with the status $1.
ends_with() {
  local wanted=$1 status=0
  shift
  "$@" >"$work/output" 2>&1 || status=$?
  cat "$work/output"
  ((status == wanted)) || fail "the status was $status, not $wanted"
}

said() { grep -qE -- "$1" "$work/output" || fail "no line matches '$1'"; }

never_said() { if grep -E -- "$1" "$work/output"; then fail "those lines match '$1'"; fi; }

gives_softmax() {
  ends_with 0 "$@"
  said '0\.090030[0-9]* +0\.244728[0-9]* +0\.66524'
}

# The command line under the prefix $1, with any further flags.
runs_from() { gives_softmax "$1/bin/arrayjit" run "$softmax" "x=$root/examples/scores.csv" "${@:2}"; }

# Checks that the backend tcc has the full name $1 under the prefix $2, with any further flags.
starts_as() {
  ends_with 0 "$2/bin/arrayjit" bench "$softmax" "x=$root/examples/scores.csv" --backend tcc --json "${@:3}"
  said "\"$1\""
}

# Installs these components in one place, and moves them to $tree.
install_and_move() {
  local component
  for component in "$@"; do "$CMAKE" --install "$build" --prefix "$work/first" --component "$component"; done
  mv "$work/first" "$tree"
}

optional_plugins() {
  find "$build/lib/arrayjit" -name '*.so' | sed -E 's/.*libarrayjit_(.*)\.so$/\1/' | grep -vxE 't?cc|x86'
}

# The drop-in that release 1.0.0 installed for the plugin $1.
old_drop_in() {
  printf '%s\n' '# The library lies beside this file, or with the installed plugins.' plugins: "  - name: $1" \
    "    path: libarrayjit_$1.so"
}

# Prints the first block of the language $2 in the manual's page $1.
example() { sed -n "/^\`\`\`$2\$/,/^\`\`\`\$/{/^\`\`\`\$/q; /^\`/!p}" "$root/docs/$1"; }

moved() {
  install_and_move runtime development
  runs_from "$tree" --backend cc
  ends_with 0 ldd "$tree/bin/arrayjit"
  said "libarrayjit\.so\.[0-9.]+ => $tree/"
  if grep -rIF -e "$root" -e "$work/first" "$tree"; then fail "those lines would not survive a move"; fi

  "$CMAKE" -S "$here/package" -B user -G Ninja -DCMAKE_PREFIX_PATH="$tree"
  "$CMAKE" --build user
  gives_softmax user/softmax "$softmax"
  ends_with 1 user/softmax "$root/README.md"
  said '^caught '
  ends_with 0 "$tree/bin/arrayjit" check-plugin user/libinterpreter.so
  ends_with 1 "$CMAKE" user -DCOMPONENTS=mpi
  said "component 'mpi'"

  example api.md c >app.c
  "$CMAKE" -S "$here/application" -B in_c -G Ninja -DCMAKE_PREFIX_PATH="$tree" -DSOURCE="$work/app.c"
  "$CMAKE" --build in_c
  ends_with 0 in_c/app
  said '^0.5 1 1.5 on '

  mv "$tree" again # What pkg-config prints is split at spaces.
  local flags
  read -ra flags < <(PKG_CONFIG_PATH=$work/again/$LIBDIR/pkgconfig pkg-config --cflags --libs arrayjit)
  "$CXX" -std=c++20 "$here/softmax.cpp" "${flags[@]}" -Wl,-rpath,"$work/again/$LIBDIR" -o softmax
  gives_softmax ./softmax "$softmax"
}

cpu_only() {
  install_and_move runtime development
  local vendors='cuda|nvrtc|nvidia|rocm|hiprtc|amdhip|[^a-z]hip[^a-z]{2}|__global__'
  if LC_ALL=C grep -rliE "$vendors" "$tree" || find "$tree" -printf '%P\n' | grep -iE 'cuda|hip'; then
    fail "those files speak of a GPU vendor"
  fi

  ends_with 0 env PATH=/nonexistent "$tree/bin/arrayjit" backends
  said '^  unavailable: '
  never_said '^(cuda|gccjit|hip|opencl)'
  gives_softmax env PATH=/nonexistent "$tree/bin/arrayjit" run "$softmax" "x=$root/examples/scores.csv"

  # As it is packaged, so that a debug build is measured fairly.
  "$CMAKE" --install "$build" --prefix "$tree" --component runtime --strip
  local bytes
  bytes=$(du -sb "$tree" | cut -f 1)
  echo "$bytes bytes"
  ((bytes < 10000000)) || fail "that is 10 MB or more"
}

# The recipe in docs/shipping.md, and then the other layouts that it allows.
beside() {
  example api.md c >app.c
  ln -s "$build" build
  example shipping.md sh | sed "s|stage/lib|stage/$LIBDIR|g" >recipe
  PATH=$(dirname "$CMAKE"):$PATH bash -e recipe
  rm -r stage
  mv dist "$tree"
  ends_with 0 ldd "$tree/app"
  said "libyaml-cpp[.so0-9]+ => $tree/"

  # Nothing above the application's folder is read.
  mkdir -p etc/arrayjit
  echo 'default: planted' >etc/arrayjit/config.yaml
  runs_on() {
    ends_with 0 env PATH=/nonexistent "${@:2}" "$tree/app"
    [[ $(<"$work/output") == "0.5 1 1.5 on "$1 ]] || fail "that is not just the result on $1"
  }
  runs_on 'native_*' ARRAYJIT_BACKEND=cuda,x86,tcc

  mv "$tree/arrayjit/libarrayjit_tcc.so" "$tree"
  rm -r "$tree/arrayjit"
  runs_on native_tcc
  mkdir "$tree/plugins.d"
  printf '%s\n' 'default: [cuda, sync_tcc]' 'plugins: [{name: cuda, options: {directory: /opt}}]' \
    >"$tree/plugins.d/a.yaml"
  runs_on sync_tcc

  rm "$tree/libarrayjit_tcc.so"
  ends_with 1 "$tree/app"
  said "none is in $tree/arrayjit"
}

development_only() {
  install_and_move development
  "$CMAKE" -S "$root/examples/plugin" -B plugin -G Ninja -DCMAKE_PREFIX_PATH="$tree"
  "$CMAKE" --build plugin
  ARRAYJIT_PLUGIN_PATH=plugin runs_from "$build" --backend interpreter
  ends_with 1 "$CMAKE" -S "$here/package" -B user -G Ninja -DCMAKE_PREFIX_PATH="$tree"
  said 'the runtime component is not installed'
  ends_with 1 "$CMAKE" -S "$here/vendor" -B vendor -G Ninja -DCMAKE_PREFIX_PATH="$tree"
  said "component 'sdk'"
}

sdk() {
  install_and_move development sdk
  "$CMAKE" -S "$here/vendor" -B vendor -G Ninja -DCMAKE_PREFIX_PATH="$tree"
  "$CMAKE" --build vendor --parallel "$(nproc)"
  ARRAYJIT_PLUGIN_PATH=vendor runs_from "$build" --backend acme
  [[ $(nm --dynamic --defined-only vendor/libarrayjit_acme.so | cut -d ' ' -f 3) == arrayjit_plugin ]] ||
    fail "the plugin exports more"
}

exports() {
  install_and_move runtime development
  local library=$tree/$LIBDIR/libarrayjit.so name plugin
  ends_with 0 readelf --dynamic "$library"
  said 'soname: \[libarrayjit\.so\.[0-9]+\]'

  nm --dynamic --defined-only --demangle "$library" | cut -d ' ' -f 3- |
    grep -vE '^([a-z ]+ for )?arrayjit::internal::' >symbols
  grep -q '^arrayjit::jit(' symbols || fail "jit is not exported"
  if grep -vE '^((typeinfo|typeinfo name|vtable) for )?arrayjit(::|_)' symbols; then fail "those are not arrayjit's"; fi
  if grep -E '::(Impl|State)::|fmt::|YAML::|boost::|nlohmann::' symbols; then fail "those are internal"; fi
  # Each part of each name must be declared in an installed header.
  sed 's|//.*||' "$tree"/include/arrayjit/{*.hpp,arrayjit.h} >declarations
  sed -E 's/^[a-z ]* for //; s/[[(].*//; s/operator.*//' symbols | grep -oE '\w+' | sort -u | while read -r name; do
    grep -qw "$name" declarations || fail "'$name' is exported, and is in no public header"
  done

  for plugin in "$build"/lib/arrayjit/*.so; do
    [[ $(nm --dynamic --defined-only "$plugin" | cut -d ' ' -f 3) == arrayjit_plugin ]] || fail "$plugin exports more"
  done
}

notices() {
  [[ -f /usr/share/doc/libtcc-dev/copyright ]] || { echo "skipped: needs Debian's licence files" && exit 77; }
  local plugins plugin file
  mapfile -t plugins < <(optional_plugins)
  install_and_move runtime "${plugins[@]}"
  cd "$tree/share/doc/arrayjit"
  grep -q 'GNU LESSER GENERAL PUBLIC LICENSE' runtime/libtcc.txt || fail "libtcc's notice lacks the LGPL"
  grep -q 'Boost Software License' runtime/Boost.DLL.txt || fail "Boost's notice lacks its licence"
  [[ $(uname -m) != x86_64 ]] || grep -q 'Redistribution and use' runtime/Xbyak.txt || fail "Xbyak's lacks its licence"
  [[ ! -d gccjit ]] || grep -q 'Version 3, 29 June 2007' gccjit/libgccjit.txt || fail "libgccjit's lacks the GPL"
  for plugin in "${plugins[@]}"; do [[ -d $plugin ]] || fail "$plugin has no notice"; done
  for file in */*; do grep -qi copyright "$file" || fail "$file has no licence text"; done
}

usr() {
  DESTDIR=$work/staged "$CMAKE" --install "$build" --prefix /usr --component runtime
  [[ -d staged/etc/arrayjit/plugins.d && ! -e staged/usr/etc ]] || fail "the config is not in /etc"
  runs_from staged/usr
  echo 'scheduler: pipes' >staged/etc/arrayjit/config.yaml
  DESTDIR=$work/staged "$CMAKE" --install "$build" --prefix /usr --component runtime
  starts_as pipes_tcc staged/usr

  # Only the real /usr reaches outside itself.
  "$CMAKE" --install "$build" --prefix "$work/home/usr" --component runtime
  [[ ! -e home/etc ]] || fail "files were written outside the prefix"
  runs_from home/usr
}

site_config() {
  install_and_move runtime gccjit
  local site=$tree/etc/arrayjit shipped=$tree/$LIBDIR/arrayjit/plugins.d component
  [[ -z $(find "$site" -type f) ]] || fail "files were installed among the site's"
  mkdir "$shipped"
  echo 'plugins: [{name: gccjit, path: /vendor.so}, {name: tcc, path: /vendor.so}]' >"$shipped/z.yaml"
  echo 'plugins: [{name: tcc, path: /site.so}, {name: cc, path: /site.so}]' >"$site/config.yaml"
  echo 'plugins: [{name: gccjit, path: /site.so}]' >"$site/plugins.d/a.yaml"
  echo 'plugins: [{name: cc, path: /user.so}]' >user.yaml

  cp -a "$site" before
  for component in runtime gccjit; do "$CMAKE" --install "$build" --prefix "$tree" --component "$component"; done
  diff -r before "$site"
  ends_with 0 "$tree/bin/arrayjit" backends --config user.yaml
  said '^gccjit \(/site.so'
  said '^tcc \(/site.so'
  said '^cc \(/user.so'

  { old_drop_in gccjit && echo '    enabled: false'; } >"$site/plugins.d/gccjit.yaml"
  ends_with 0 "$tree/bin/arrayjit" backends
  said "disables the plugin 'gccjit'"
}

added_plugin() {
  install_and_move runtime
  ends_with 1 "$tree/bin/arrayjit" run "$softmax" "x=$root/examples/scores.csv" --backend gccjit
  local plugin
  for plugin in $(optional_plugins); do
    "$CMAKE" --install "$build" --prefix "$work/$plugin" --component "$plugin"
    cp "$plugin/$LIBDIR"/arrayjit/* "$tree/$LIBDIR/arrayjit"
    ends_with 0 "$tree/bin/arrayjit" backends
    said "^$plugin \($tree/"
    never_said 'not found|cannot be loaded'
  done
  if sed -n '/^opencl (/,/^[^ ]/p' "$work/output" | grep '^  device 0'; then runs_from "$tree" --backend opencl; fi
  runs_from "$tree" --backend gccjit
}

deb() {
  command -v dpkg-shlibdeps || { echo "skipped: needs dpkg-shlibdeps" && exit 77; }
  "$CPACK" --config "$build/CPackConfig.cmake" -G DEB -B "$work" -D CPACK_COMPONENTS_ALL='runtime;gccjit'
  ends_with 0 dpkg-deb --field arrayjit_*.deb Depends
  said 'libzip[0-9]'
  never_said 'gccjit|cuda|hip|opencl|arrayjit'
  ends_with 0 dpkg-deb --field arrayjit-gccjit_*.deb Depends
  said "arrayjit \(= $(dpkg-deb --field arrayjit_*.deb Version)\)"
  said 'libgccjit0'

  # An upgrade from packages that own files in /etc, as those of 1.0.0 did.
  local site=etc/arrayjit package
  mkdir -p {arrayjit,arrayjit-gccjit}/{DEBIAN,"$site/plugins.d"} system/var/lib/dpkg
  echo 'scheduler: native' >"arrayjit/$site/config.yaml"
  echo "/$site/config.yaml" >arrayjit/DEBIAN/conffiles
  old_drop_in gccjit >"arrayjit-gccjit/$site/plugins.d/gccjit.yaml"
  for package in arrayjit arrayjit-gccjit; do
    printf '%s\n' "Package: $package" 'Version: 1.0.0~' 'Architecture: all' 'Maintainer: none' 'Description: old' \
      >"$package/DEBIAN/control"
    chmod 755 "$package/DEBIAN"
    dpkg-deb --build "$package" "old-$package.deb"
  done
  local dpkg=(env PATH="$PATH:/usr/sbin:/sbin" dpkg --root "$work/system" --log "$work/log"
    '--force-depends,not-root,script-chrootless')
  "${dpkg[@]}" --install old-*.deb
  echo 'scheduler: pipes' >"system/$site/config.yaml"
  echo '    options: {timeout: 99}' >>"system/$site/plugins.d/gccjit.yaml"
  cp -a "system/$site" edited
  for _ in upgrade again; do
    "${dpkg[@]}" --install arrayjit_*.deb arrayjit-gccjit_*.deb </dev/null
    diff -r edited "system/$site"
  done
  starts_as pipes_tcc system/usr
  runs_from system/usr --backend gccjit
}

archives() {
  "$CPACK" --config "$build/CPackConfig.cmake" -G TGZ -B "$work"
  local component
  mkdir unpacked
  for component in runtime development sdk $(optional_plugins); do
    tar --extract --keep-old-files --directory unpacked --file arrayjit-*-"$component".tar.gz
  done
  mv unpacked/* "$tree"
  runs_from "$tree"
  ends_with 0 "$tree/bin/arrayjit" backends
  for component in $(optional_plugins); do said "^$component \($tree/"; done
}

mpi() {
  install_and_move runtime development mpi
  "$CMAKE" -S "$here/package" -B user -G Ninja -DCMAKE_PREFIX_PATH="$tree" -DCOMPONENTS=mpi
  "$CMAKE" --build user --target collective
  ends_with 1 user/collective
  said '^caught .*MPI is not running'
}

# One build, unoptimized, serves both ways of including the project and an install with another library folder.
subproject() {
  local folder=lib/some-linux-gnu fetch
  for fetch in OFF ON; do
    "$CMAKE" -S "$here/parent" -B parent -G Ninja -DARRAYJIT_SOURCE="$root" -DFETCH=$fetch -DCMAKE_UNITY_BUILD=ON \
      -DCMAKE_INSTALL_LIBDIR:STRING=$folder
    "$CMAKE" --build parent --target softmax --parallel "$(nproc)"
    gives_softmax parent/softmax "$softmax"

    ends_with 0 ninja -C parent -t commands softmax
    never_said '-Werror'
    never_said '(-Wall|-fvisibility|-ffp-contract|-fPIC).*softmax'
    ends_with 0 ls parent
    never_said '^(bin|lib|etc|share|compile_commands.json|CPack.*)$'
    grep -qx 'CMAKE_BUILD_TYPE:STRING=' parent/CMakeCache.txt || fail "the parent's build type was set"
    ends_with 0 ctest --test-dir parent --show-only
    said 'Total Tests: 0'
    "$CMAKE" --install parent --prefix "$work/first"
    [[ ! -e first ]] || fail "the parent installs arrayjit's files unasked"
  done

  "$CMAKE" parent -DARRAYJIT_INSTALL=ON
  "$CMAKE" --build parent --target arrayjit_cli --parallel "$(nproc)"
  build=$work/parent install_and_move runtime development
  runs_from "$tree"
  ends_with 0 env PKG_CONFIG_PATH="$tree/$folder/pkgconfig" pkg-config --variable includedir arrayjit
  [[ -f $(tr -d '\134' <"$work/output")/arrayjit/arrayjit.hpp ]] || fail "pkg-config gives a wrong folder"
}

"$1"

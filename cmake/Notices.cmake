# Notices for the libraries inside a component. Licence texts are read from the system that builds it, so that they are
# those of the versions that were used.

# The licence files of the first of these packages that is installed. Names may have wildcards.
function(arrayjit_read_package_licence result)
  set(text "")
  foreach(package IN LISTS ARGN)
    file(GLOB files LIST_DIRECTORIES false /usr/share/doc/${package}/copyright /usr/share/licenses/${package}/*)
    foreach(file IN LISTS files)
      file(READ ${file} part)
      string(APPEND text "${part}\n")
    endforeach()
    if(files)
      break()
    endif()
  endforeach()
  set(${result} "${text}" PARENT_SCOPE)
endfunction()

# Debian's files refer to the long licences by a path, which the receiving system may lack.
function(arrayjit_append_common_licences variable)
  set(text "${${variable}}")
  string(REGEX MATCHALL "/usr/share/common-licenses/[-.A-Za-z0-9]*[A-Za-z0-9]" files "${text}")
  list(REMOVE_DUPLICATES files)
  foreach(file IN LISTS files)
    if(EXISTS ${file})
      file(READ ${file} part)
      string(APPEND text "\n==== ${file}\n\n${part}")
    endif()
  endforeach()
  set(${variable} "${text}" PARENT_SCOPE)
endfunction()

# Installs share/doc/arrayjit/COMPONENT/LIBRARY.txt. The text is given as TEXT, or is that of one of the system's
# PACKAGES, or the comment that opens a HEADER. ONLY_THAT_LICENCE is for a package of many libraries, whose file lists
# the terms of them all.
function(arrayjit_notice component library licence home)
  cmake_parse_arguments(PARSE_ARGV 4 notice ONLY_THAT_LICENCE "HEADER;REMARK;TEXT" PACKAGES)
  if(notice_TEXT)
    set(text "${notice_TEXT}")
  elseif(notice_HEADER)
    file(READ ${notice_HEADER} text)
    string(FIND "${text}" "*/" end)
    string(SUBSTRING "${text}" 0 ${end} text)
    string(REGEX REPLACE "(^/\\*|\n \\* ?)" "\n" text "${text}")
  else()
    arrayjit_read_package_licence(text ${notice_PACKAGES})
  endif()
  if(notice_ONLY_THAT_LICENCE AND text MATCHES "\n\n(License: ${licence}\n( [^\n]*\n)+)")
    set(text "${CMAKE_MATCH_1}")
  endif()
  arrayjit_append_common_licences(text)
  if(text STREQUAL "")
    message(NOTICE "arrayjit: found no licence text for ${library}; add it to the notice before you ship ${component}")
    set(text "The system that built this had no copy of the licence's text. It comes with the source.")
  endif()

  string(JOIN "\n" heading "arrayjit's ${component} component uses ${library}." "Licence: ${licence}" "Source: ${home}"
    ${notice_REMARK})
  set(file ${PROJECT_BINARY_DIR}/share/doc/arrayjit/${component}/${library}.txt)
  file(WRITE ${file} "${heading}\n\n${text}\n")
  install(FILES ${file} DESTINATION share/doc/arrayjit/${component} COMPONENT ${component})
endfunction()

#pragma once

#include <algorithm>
#include <cstdint>
#include <string_view>

// Every instruction that the plugin makes, by its name in Xbyak or in `Assembler`, with a letter for each operand:
//
//   r  general register     k  mask register     m  memory               o  register or memory
//   v  vector register      c  k or v            i  8-bit immediate      x  register, memory or immediate
//   y, z  as v, where Xbyak asks for 32 or 64 bytes                      n  32-bit immediate
//
// In front, = says that the first operand is written, and + that it is read and written. % lets the second and third
// change places. ? sets the flags for the next instruction, and does nothing else.
// clang-format off
#define ARRAYJIT_X86_MNEMONICS(X) \
  /* Control. An immediate is the `Flag` on which to enter a branch, go round a loop, or leave it. */ \
  X(begin_if, "i") X(begin_else, "") X(end_if, "") X(begin_loop, "") X(end_loop, "i") X(leave_if, "i") \
  /* Between any two places. The immediate of the masked ones is the size of a lane. */ \
  X(move, "=ox") X(load_lanes, "=vmi") X(store_lanes, "mvi") X(vmaskmovps, "=vvm") X(vmaskmovps_to, "mvv") \
  X(prefetcht0, "m") X(vmovntps, "mv") X(sfence, "") \
  /* From a base, at a vector of positions. The mask, which is the last operand in AVX2, is used up. */ \
  X(gather32, "+vrv") X(gather64, "+vrv") X(gather32_avx2, "+vrvv") X(gather64_avx2, "+vrvv") \
  /* These overwrite other registers too: see `side_effects_of`. */ \
  X(quotient, "=rooi") X(remainder, "=rooi") X(high_product, "=roo") X(call_function, "=voom") \
  /* General registers. */ \
  X(add, "+rx") X(sub, "+rx") X(and_, "+rx") X(or_, "+rx") X(xor_, "+rx") X(neg, "+r") X(lea, "=rm") \
  X(imul, "+ro") X(multiply_by, "=ron") X(shl, "+ri") X(shr, "+ri") X(sar, "+ri") \
  X(shlx, "=ror") X(shrx, "=ror") X(sarx, "=ror") X(popcnt, "=ro") \
  X(zero_extend, "=ro") X(movzx, "=ro") X(movsx, "=ro") X(sign_extend, "=ro") \
  X(cmp, "?rx") X(test, "?rr") X(set_if, "=ri") X(move_if, "+roi") \
  /* Floats. */ \
  X(vaddps, "=%vvo") X(vaddpd, "=%vvo") X(vaddss, "=%vvo") X(vaddsd, "=%vvo") \
  X(vsubps, "=vvo") X(vsubpd, "=vvo") X(vsubss, "=vvo") X(vsubsd, "=vvo") \
  X(vmulps, "=%vvo") X(vmulpd, "=%vvo") X(vmulss, "=%vvo") X(vmulsd, "=%vvo") \
  X(vdivps, "=vvo") X(vdivpd, "=vvo") X(vdivss, "=vvo") X(vdivsd, "=vvo") \
  X(vminps, "=vvo") X(vminpd, "=vvo") X(vminss, "=vvo") X(vminsd, "=vvo") \
  X(vmaxps, "=vvo") X(vmaxpd, "=vvo") X(vmaxss, "=vvo") X(vmaxsd, "=vvo") \
  X(vfmadd132ps, "+vvo") X(vfmadd132pd, "+vvo") X(vfmadd132ss, "+vvo") X(vfmadd132sd, "+vvo") \
  X(vfmadd213ps, "+vvo") X(vfmadd213pd, "+vvo") X(vfmadd213ss, "+vvo") X(vfmadd213sd, "+vvo") \
  X(vfmadd231ps, "+%vvo") X(vfmadd231pd, "+%vvo") X(vfmadd231ss, "+%vvo") X(vfmadd231sd, "+%vvo") \
  X(vfnmadd132ps, "+vvo") X(vfnmadd132pd, "+vvo") X(vfnmadd132ss, "+vvo") X(vfnmadd132sd, "+vvo") \
  X(vfnmadd213ps, "+vvo") X(vfnmadd213pd, "+vvo") X(vfnmadd213ss, "+vvo") X(vfnmadd213sd, "+vvo") \
  X(vfnmadd231ps, "+%vvo") X(vfnmadd231pd, "+%vvo") X(vfnmadd231ss, "+%vvo") X(vfnmadd231sd, "+%vvo") \
  X(vsqrtps, "=vo") X(vsqrtpd, "=vo") X(vsqrtss, "=vvv") X(vsqrtsd, "=vvv") \
  X(vroundps, "=vvi") X(vroundpd, "=vvi") X(vroundss, "=vvvi") X(vroundsd, "=vvvi") \
  X(vrndscaleps, "=vvi") X(vrndscalepd, "=vvi") X(vrndscaless, "=vvvi") X(vrndscalesd, "=vvvi") \
  X(vcmpps, "=cvoi") X(vcmppd, "=cvoi") X(vcmpss, "=cvoi") X(vcmpsd, "=cvoi") X(vucomiss, "?vo") X(vucomisd, "?vo") \
  /* Vectors of integers, and of bits. */ \
  X(vpaddd, "=%vvo") X(vpaddq, "=%vvo") X(vpsubd, "=vvo") X(vpsubq, "=vvo") \
  X(vpmulld, "=%vvo") X(vpmullq, "=%vvo") X(vpmuludq, "=%vvo") \
  X(vpminsd, "=%vvo") X(vpminud, "=%vvo") X(vpminsq, "=%vvo") X(vpminuq, "=%vvo") \
  X(vpmaxsd, "=%vvo") X(vpmaxud, "=%vvo") X(vpmaxsq, "=%vvo") X(vpmaxuq, "=%vvo") \
  X(vandps, "=%vvo") X(vandpd, "=%vvo") X(vorps, "=%vvo") X(vorpd, "=%vvo") X(vxorps, "=%vvo") X(vxorpd, "=%vvo") \
  X(vpand, "=%vvo") X(vpor, "=%vvo") X(vpxor, "=%vvo") \
  X(vpsadbw, "=%vvo") X(vpmaddubsw, "=vvo") X(vpmaddwd, "=%vvo") \
  X(vpslld, "=vvi") X(vpsllq, "=vvi") X(vpsrld, "=vvi") X(vpsrlq, "=vvi") X(vpsrad, "=vvi") X(vpsraq, "=vvi") \
  X(vpsllvd, "=vvo") X(vpsllvq, "=vvo") X(vpsrlvd, "=vvo") X(vpsrlvq, "=vvo") X(vpsravd, "=vvo") X(vpsravq, "=vvo") \
  /* Conditions in AVX2... */ \
  X(vpcmpeqd, "=%vvo") X(vpcmpeqq, "=%vvo") X(vpcmpgtd, "=vvo") X(vpcmpgtq, "=vvo") \
  X(vblendvps, "=vvov") X(vblendvpd, "=vvov") X(vtestps, "?vo") X(vmovmskps, "=rv") \
  /* ...and in AVX-512. */ \
  X(vpcmpd, "=kvoi") X(vpcmpud, "=kvoi") X(vpcmpq, "=kvoi") X(vpcmpuq, "=kvoi") \
  X(vblendmps, "=vvo") X(vblendmpd, "=vvo") X(kandw, "=kkk") X(korw, "=kkk") X(kxorw, "=kkk") X(knotw, "=kk") \
  X(ktestw, "?kk") X(vpmovm2d, "=vk") X(vpmovm2q, "=vk") X(vpmovd2m, "=kv") X(vpmovq2m, "=kv") \
  /* Conversions. */ \
  X(vpmovzxbd, "=vo") X(vpmovzxwd, "=vo") X(vpmovzxdq, "=vo") X(vpmovsxbd, "=vo") X(vpmovsxwd, "=vo") \
  X(vpmovsxdq, "=vo") X(vpmovdb, "=vv") X(vpmovdw, "=vv") X(vpmovqd, "=vv") \
  X(vcvtps2pd, "=vo") X(vcvtpd2ps, "=vv") X(vcvtss2sd, "=vvv") X(vcvtsd2ss, "=vvv") \
  X(vcvtdq2ps, "=vo") X(vcvtudq2ps, "=vv") X(vcvtqq2ps, "=vv") X(vcvtuqq2ps, "=vv") \
  X(vcvtdq2pd, "=vo") X(vcvtudq2pd, "=vv") X(vcvtqq2pd, "=vv") X(vcvtuqq2pd, "=vv") \
  X(vcvttps2dq, "=vv") X(vcvttps2udq, "=vv") X(vcvttps2qq, "=vv") X(vcvttps2uqq, "=vv") \
  X(vcvttpd2dq, "=vv") X(vcvttpd2udq, "=vv") X(vcvttpd2qq, "=vv") X(vcvttpd2uqq, "=vv") \
  X(vcvtsi2ss, "=vvr") X(vcvtsi2sd, "=vvr") X(truncate, "=rvi") \
  /* Lanes. */ \
  X(vpbroadcastb, "=vo") X(vpbroadcastw, "=vo") X(vpbroadcastd, "=vo") X(vpbroadcastq, "=vo") \
  X(vpinsrb, "=vvoi") X(vpinsrw, "=vvoi") X(vpinsrd, "=vvoi") X(vpinsrq, "=vvoi") X(vinsertps, "=vvoi") \
  X(vpextrb, "=rvi") X(vpextrw, "=rvi") X(vpextrd, "=rvi") X(vpextrq, "=rvi") \
  X(vinsertf128, "=yyoi") X(vinsertf32x4, "=yyoi") X(vinsertf64x4, "=zzoi") \
  X(vextractf128, "=vyi") X(vextractf32x4, "=vyi") X(vextractf64x4, "=vzi") \
  X(vpermilps, "=voi") X(vunpcklps, "=vvo") X(vunpckhps, "=vvo") X(vshufps, "=vvoi") X(vblendps, "=vvoi") \
  X(vperm2f128, "=yyoi") X(vshuff32x4, "=yyoi") X(vpermps, "=yyo") X(vpermt2ps, "+vvo") X(vpermt2w, "+vvo") \
  X(vpshufb, "=vvo")
// clang-format on

namespace arrayjit::x86 {

// NOLINTBEGIN(bugprone-macro-parentheses, readability-identifier-naming): these are Xbyak's names.
enum class Mnemonic : std::uint8_t {
#define ARRAYJIT_X86_NAME(name, signature) name,
  ARRAYJIT_X86_MNEMONICS(ARRAYJIT_X86_NAME)
#undef ARRAYJIT_X86_NAME
};
// NOLINTEND(bugprone-macro-parentheses, readability-identifier-naming)

/// What an instruction does with an operand.
enum class Access : std::uint8_t { read, write, update };

/// A row of the list above.
struct Form {
  constexpr Form(std::string_view spelling, std::string_view signature)
      : name(spelling),
        letters(signature.substr(std::min(signature.find_first_not_of("=+%?"), signature.size()))),
        first(signature.starts_with('=')   ? Access::write
              : signature.starts_with('+') ? Access::update
                                           : Access::read),
        commutes(signature.find('%') != std::string_view::npos),
        is_test(signature.starts_with('?')) {}

  constexpr bool takes_memory(std::size_t at) const {
    return letters[at] == 'm' || letters[at] == 'o' || letters[at] == 'x';
  }

  std::string_view name;
  std::string_view letters;
  Access first;
  bool commutes;
  bool is_test;
};

#define ARRAYJIT_X86_FORM(name, signature) Form(#name, signature),
inline constexpr Form forms[] = {ARRAYJIT_X86_MNEMONICS(ARRAYJIT_X86_FORM)};
#undef ARRAYJIT_X86_FORM

constexpr const Form& form_of(Mnemonic mnemonic) { return forms[static_cast<std::size_t>(mnemonic)]; }

/// Its last operand then says which.
constexpr bool reads_flags(Mnemonic mnemonic) {
  using enum Mnemonic;
  return mnemonic == begin_if || mnemonic == end_loop || mnemonic == leave_if || mnemonic == set_if ||
         mnemonic == move_if;
}

}  // namespace arrayjit::x86

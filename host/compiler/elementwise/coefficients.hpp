// Written by scripts/fit_coefficients.py.
#pragma once

#include "compiler/elementwise/floats.hpp"

/// Polynomials P, lowest power first, and constants as sums of parts. An error is that of the fit alone, relative to
/// the function's value, in units of 2^-24 for f32 and 2^-53 for f64.
namespace arrayjit::compiler::coefficients {

// clang-format off

/// The first part times any exponent is exact.
inline constexpr Table ln2{
    {0x1.62e4p-1, 0x1.7f7d1cp-20},
    {0x1.62e42fefa4p-1, -0x1.8432a1b0e2634p-43},
};

/// The same, and both are positive.
inline constexpr Table log10_of_2{
    {0x1.344p-2, 0x1.3509f8p-18},
    {0x1.34413509f78p-2, 0x1.fef311f12b358p-46},
};

/// To twice the precision.
inline constexpr Table two_thirds{
    {0x1.555556p-1, -0x1.555556p-26},
    {0x1.5555555555555p-1, 0x1.5555555555555p-55},
};

/// For fused steps.
inline constexpr Table half_pi{
    {0x1.921fb6p+0, -0x1.777a5cp-25, -0x1.ee59dap-50},
    {0x1.921fb54442d18p+0, 0x1.1a62633145c07p-54, -0x1.f1976b7ed8fbcp-110},
};

/// All parts but the last times a number below 2^13 (f32) or 2^20 (f64) are exact.
inline constexpr Table short_half_pi{
    {0x1.92p+0, 0x1.fb4p-12, 0x1.444p-24, 0x1.68cp-39, 0x1.1a6264p-54},
    {0x1.921fb544p+0, 0x1.0b4611a6p-34, 0x1.3198a2ep-69, 0x1.b839a252049c1p-104},
};

/// exp(r) = 1 + r + r^2 P(r) for |r| <= log(2) / 2. Error: 1.8, 2.6.
inline constexpr Table exp{
    {0x1.fffdfcp-2, 0x1.5557aep-3, 0x1.572a26p-5, 0x1.106326p-7},
    {0x1.ffffffffffed2p-2, 0x1.55555555507abp-3, 0x1.555555558916p-5, 0x1.11111125b964dp-7, 0x1.6c16c0c8154f1p-10,
     0x1.a0198d4318254p-13, 0x1.a01b7c796a70cp-16, 0x1.72e933d086969p-19, 0x1.2707a27a4b579p-22},
};

/// The same, where more roundings follow. Error: 0.052, 0.033.
inline constexpr Table precise_exp{
    {0x1.fffffcp-2, 0x1.555492p-3, 0x1.5558acp-5, 0x1.12397cp-7, 0x1.6a511cp-10},
    {0x1.000000000000ap-1, 0x1.555555555550cp-3, 0x1.55555555507a4p-5, 0x1.111111112482ap-7, 0x1.6c16c18438751p-10,
     0x1.a01a013791881p-13, 0x1.a0199a0c36421p-16, 0x1.71df0e05c62c8p-19, 0x1.28ad61c26edd7p-22, 0x1.ad9d702559109p-26},
};

/// 2^r = 1 + r P(r) for |r| <= 1/2. Error: 1.6, 2.
inline constexpr Table exp2{
    {0x1.62e42ap-1, 0x1.ebf9c2p-3, 0x1.c6b6d8p-5, 0x1.3ce8bap-7, 0x1.5bdb3p-10},
    {0x1.62e42fefa3a12p-1, 0x1.ebfbdff82c431p-3, 0x1.c6b08d703e193p-5, 0x1.3b2ab6fbd6d9bp-7, 0x1.5d87fe9b8c7d6p-10,
     0x1.4309126be9f54p-13, 0x1.ffcb58d0618fap-17, 0x1.62c147d35f85ep-20, 0x1.b671adbb841a8p-24, 0x1.e3a8bfe865961p-28},
};

/// r coth(r) = 1 + 2 r^2 P(r^2) for |r| <= log(2) / 4. Error: 0.037, 0.0077.
inline constexpr Table coth{
    {0x1.55551ep-3, -0x1.6aa37ap-7},
    {0x1.555555555553ep-3, -0x1.6c16c16bebbd9p-7, 0x1.1566aaf206436p-10, -0x1.bbd41b751b4cep-14, 0x1.63762b33b64f1p-17},
};

/// 2 atanh(s) = 2 s + s^3 P(s^2) for |s| <= 3 - sqrt(8). Error: 0.014, 0.011.
inline constexpr Table log{
    {0x1.55557ap-1, 0x1.995ed6p-2, 0x1.31e08p-2},
    {0x1.5555555555592p-1, 0x1.999999997ff1ap-2, 0x1.24924941e1402p-2, 0x1.c71c521465e88p-3, 0x1.74663ce8c4716p-3,
     0x1.39a1e945a5b11p-3, 0x1.2f03b538c9f76p-3},
};

/// 2 atanh(s) = 2 s + 2/3 s^3 + s^5 P(s^2). Error: 0.00014, 0.0001.
inline constexpr Table precise_log{
    {0x1.999ap-2, 0x1.24527cp-2, 0x1.dfa252p-3},
    {0x1.9999999999b3p-2, 0x1.2492492457d6fp-2, 0x1.c71c722d64596p-3, 0x1.745ce9e42271ep-3, 0x1.3b1eebe4d4f09p-3,
     0x1.0f7fed35f8f4ep-3, 0x1.0e428a0ca74dap-3},
};

/// sin(r) = r + r^3 P(r^2) for |r| <= pi / 4. Error: 0.07, 0.038.
inline constexpr Table sin{
    {-0x1.555544p-3, 0x1.1106c6p-7, -0x1.991c26p-13},
    {-0x1.5555555555547p-3, 0x1.111111110f572p-7, -0x1.a01a019bad78dp-13, 0x1.71de351ef38b2p-19, -0x1.ae5e1f890e4aap-26,
     0x1.5d7e3896c3a96p-33},
};

/// cos(r) = 1 + r^2 P(r^2). Error: 0.7, 0.63.
inline constexpr Table cos{
    {-0x1.ffffaep-2, 0x1.553d96p-5, -0x1.64261p-10},
    {-0x1.fffffffffff89p-2, 0x1.555555554e615p-5, -0x1.6c16c1635efdep-10, 0x1.a019f786113bdp-16, -0x1.27df0a6fd3fd6p-22,
     0x1.1b7a274f86a01p-29},
};

/// r cot(r) = 1 + r^2 P(r^2). Error: 0.11, 0.066.
inline constexpr Table cot{
    {-0x1.555542p-2, -0x1.6c2912p-6, -0x1.12bb08p-9, -0x1.048d48p-12},
    {-0x1.555555555556fp-2, -0x1.6c16c16c1084dp-6, -0x1.1566abc4405ddp-9, -0x1.bbd776722376cp-13,
     -0x1.66a97608cdd44p-16, -0x1.2271a1aaa09afp-19, -0x1.d8e227c782968p-23, -0x1.685e50c0448c4p-26,
     -0x1.ad184993fa58ap-29},
};

/// atan(t) = t + t^3 P(t^2) for |t| <= 1. Error: 0.28, 0.042.
inline constexpr Table atan{
    {-0x1.5554dcp-2, 0x1.9978ecp-3, -0x1.230a94p-3, 0x1.b4debp-4, -0x1.3550dap-4, 0x1.61eeaep-5, -0x1.0c17cap-6,
     0x1.7ea662p-9},
    {-0x1.5555555555526p-2, 0x1.99999999955b2p-3, -0x1.249249237f4fdp-3, 0x1.c71c717fcdc6bp-4, -0x1.745d11ae5af41p-4,
     0x1.3b1366992c757p-4, -0x1.110e51204e499p-4, 0x1.e1bba62b85517p-5, -0x1.ae5e71dbcf335p-5, 0x1.82dad54150324p-5,
     -0x1.59a3fa8d36407p-5, 0x1.2c2e563a0c4a1p-5, -0x1.e9fa00b1e5878p-6, 0x1.683cc248c538bp-6, -0x1.c78fce5ff0ca1p-7,
     0x1.d7b93bf466538p-8, -0x1.7a39c123f32ebp-9, 0x1.b3fb186f506bp-11, -0x1.3f36a188d1f47p-13, 0x1.bbee40b79be6ap-17},
};

/// erf(x) = x + x P(x^2) for |x| <= 1. Error: 0.024, 0.12.
inline constexpr Table erf{
    {0x1.06eba8p-3, -0x1.81273ep-2, 0x1.ce2ce6p-4, -0x1.b7f71ap-6, 0x1.53f224p-8, -0x1.a3515ep-11, 0x1.4771fcp-14},
    {0x1.06eba8214db68p-3, -0x1.812746b03799dp-2, 0x1.ce2f21a03f8b8p-4, -0x1.b82ce311a972cp-6, 0x1.565bcceed7944p-8,
     -0x1.c02daeb658b5cp-11, 0x1.f9a2969bc1ce6p-14, -0x1.f4c82cdf75286p-17, 0x1.b96b3ac61ccc7p-20,
     -0x1.5b8b892fb61ap-23, 0x1.d3d6012612421p-27, -0x1.a222724dadac2p-31},
};

/// erf(1 + t) = 1 - exp(P(t)) for t from 0 to 3 (f32) or 5 (f64). Error: 0.16, 0.35.
inline constexpr Table erfc{
    {-0x1.d97fcp+0, -0x1.51c988p+1, -0x1.afb44ap-1, -0x1.520a78p-5, 0x1.362fbcp-7, -0x1.898118p-10, 0x1.9de77ap-14},
    {-0x1.d97fbf27aa2a2p+0, -0x1.51c9b0006c197p+1, -0x1.afabc11a320fp-1, -0x1.5477f09063151p-5, 0x1.48c9d1ee444e9p-7,
     -0x1.033f325615185p-9, 0x1.f1a635bfd7f08p-13, 0x1.ba0b52c5f1aep-16, -0x1.c9fd178e25f75p-16, 0x1.491ead8a86c7cp-17,
     -0x1.30a4271d1316ep-19, 0x1.48973ce3ac319p-22, 0x1.0a93ff0ad0c2bp-28, -0x1.b0f0cdd313f54p-27,
     0x1.951b55255ecfdp-29, -0x1.6db421f9155b5p-32, 0x1.162941ae1f58ap-36},
};

/// asin(s) = s + s^3 P(s^2) for |s| <= 1/2. Error: 0.081, 0.13.
inline constexpr Table asin{
    {0x1.5555c8p-3, 0x1.330204p-4, 0x1.747bb8p-5, 0x1.8c3e48p-6, 0x1.595c72p-5},
    {0x1.555555555539p-3, 0x1.333333336e831p-4, 0x1.6db6db427834dp-5, 0x1.f1c72c39d18ccp-6, 0x1.6e89f4291bb01p-6,
     0x1.1c6be32517c8fp-6, 0x1.c6fda1ccc8eaap-7, 0x1.8ec3db42ff658p-7, 0x1.abc770deb65ffp-8, 0x1.3ffa53d93357ap-6,
     -0x1.09dc6557d6b04p-6, 0x1.0570b31d04621p-5},
};

/// sinh(x) = x + x^3 P(x^2) for |x| <= 1. Error: 0.4, 0.0023.
inline constexpr Table sinh{
    {0x1.555598p-3, 0x1.10f76p-7, 0x1.ab428ep-13},
    {0x1.5555555555556p-3, 0x1.111111111101ep-7, 0x1.a01a01a037268p-13, 0x1.71de3a3b06dbfp-19, 0x1.ae646ff4e4948p-26,
     0x1.6116f4b4f96cp-33, 0x1.b5c88f6c88fd2p-41},
};

/// sin(pi r) / pi = r + r^3 P(r^2) for |r| <= 1/2. Error: 0.11, 0.0031.
inline constexpr Table sin_pi{
    {-0x1.a51a5ap+0, 0x1.9f9938p-1, -0x1.86071ep-3, 0x1.94f394p-6},
    {-0x1.a51a6625307d3p+0, 0x1.9f9cb402bc429p-1, -0x1.86a8e4720a1dbp-3, 0x1.ac6805cc8999bp-6, -0x1.33816997b9b05p-9,
     0x1.3746a1842ab65p-13, -0x1.d3e6a37d7bc1dp-18, 0x1.07436f59c8b3bp-22},
};

/// m^(-2/3) = P(m - 1) for a mantissa m, to half the precision. Error: 3.4e+02, 3.8e+06.
inline constexpr Table cbrt{
    {0x1.0000ccp+0, -0x1.553112p-1, 0x1.1b62cep-1, -0x1.029b2ap-1, 0x1.052d6p-1, -0x1.70330ep-2},
    {0x1.00000000b066ep+0, -0x1.555555c904e7fp-1, 0x1.1c71c455d35a4p-1, -0x1.f9ad1cbc45b75p-2, 0x1.cf8b61a780a06p-2,
     -0x1.b0cc259fbc07ap-2, 0x1.989443176a859p-2, -0x1.815acb2b1669p-2, 0x1.7132ce8bfd8a5p-2, -0x1.8c6ed29049173p-2,
     0x1.a13369e319564p-2, -0x1.df5c7acf4ed1ep-3},
};

/// (1 + 2 x) exp(x^2) erfc(x) = 1 + t P(t - 1/2) for t = x / (x + 3), until erfc vanishes. Error: 0.13, 0.22.
inline constexpr Table scaled_erfc{
    {0x1.03148cp-1, -0x1.8df4cep+0, 0x1.5d407p+1, -0x1.b0fd8ep+1, 0x1.797a2cp+1, -0x1.86b7b4p+0, 0x1.a05efcp-9,
     0x1.460ac2p-1, -0x1.ed86eep-3, -0x1.eba5dcp-3},
    {0x1.03148b5f9261dp-1, -0x1.8df4cdbd61a8ep+0, 0x1.5d40a2324c5e5p+1, -0x1.b0fdddbee4deep+1, 0x1.79703b437eed5p+1,
     -0x1.86984b2d9c183p+0, 0x1.23872273591f3p-7, 0x1.426c14e540ecbp-1, -0x1.2b789a080c452p-2, -0x1.b58ab484685fdp-3,
     0x1.b2032f2babbb1p-3, 0x1.6abeb38d1a229p-4, -0x1.17b9b1399dc36p-3, -0x1.cb6bd85720cb2p-5, 0x1.69bac8305ff0ep-4,
     0x1.9c072ebdd437dp-5, -0x1.c145256197b33p-5, -0x1.8d1089b82548bp-5, 0x1.d0d270916cf21p-6, 0x1.3ac5c271b0ed1p-5,
     -0x1.1c4438627ce9cp-7, -0x1.16af803d42289p-6},
};

/// lgamma(2 + t) = t (t + 1) P(t) for |t| <= 1. Error: 0.26, 0.11.
inline constexpr Table lgamma{
    {0x1.b0ee6p-2, -0x1.9ae65p-4, 0x1.0e0d7cp-5, -0x1.95cf9ep-7, 0x1.475206p-8, -0x1.14024cp-9, 0x1.e79bbp-11,
     -0x1.b4be14p-12, 0x1.511292p-13, -0x1.03af7ep-14, 0x1.9f6fe8p-15, -0x1.26e9a8p-15, 0x1.522f08p-17},
    {0x1.b0ee6072093cep-2, -0x1.9ae6509ea109fp-4, 0x1.0e0c9df29363dp-5, -0x1.95ce223a9cd81p-7, 0x1.47974853899b4p-8,
     -0x1.145121f9857bcp-9, 0x1.dfebcfa759ea4p-11, -0x1.a96a40222f155p-12, 0x1.7ed72eb8c84bap-13,
     -0x1.5c86b2e62158fp-14, 0x1.402fa76eb8bfep-15, -0x1.2850be7395b0cp-16, 0x1.13d8820e8215ap-17,
     -0x1.02280f8bc41a6p-18, 0x1.e68ecb2bffdd7p-20, -0x1.cad3e74fa1e29p-21, 0x1.a67be7763c0f2p-22,
     -0x1.9318123b98bb1p-23, 0x1.ce3d7d3e062b7p-24, -0x1.ada1747a4299ep-25, 0x1.6dd194271f1ap-29,
     -0x1.5f11d17eaa5e3p-29, 0x1.385e6d4270e4p-26, -0x1.1124b1929e5c3p-27, -0x1.58f4a881619dbp-28,
     0x1.25b5ef6e24a11p-29, 0x1.cf65b77f77b8bp-30, -0x1.a75b836b24b95p-31},
};

/// lgamma(x) = (x - 1/2) log(x) - x + log(2 pi) / 2 + P(1 / x^2) / x for x >= 3. Error: 0.02, 0.046.
inline constexpr Table stirling{
    {0x1.555528p-4, -0x1.6b0fa4p-9, 0x1.641e9cp-11},
    {0x1.55555555552p-4, -0x1.6c16c16271ea9p-9, 0x1.a019ed0081555p-11, -0x1.380dc7ca05f35p-11, 0x1.b85dac5657f88p-11,
     -0x1.e96c85a76ae7p-10, 0x1.64ed02d2b5bb4p-8, -0x1.0a60534de5c73p-6, 0x1.308b56f6d7c47p-5, -0x1.65fdda1fcbe5dp-5},
};

// clang-format on

}  // namespace arrayjit::compiler::coefficients

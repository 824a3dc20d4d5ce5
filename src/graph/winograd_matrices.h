// Winograd convolution F(4x4, 3x3) (Lavin and Gray, 2016). For a 6x6 input tile d and a 3x3 filter
// g, the 4x4 outputs are A [(G g G^T) * (B d B^T)] A^T, where * is element by element: 36
// multiplications in place of 144. The matrices evaluate and interpolate polynomials at
// 0, 1, -1, 2, -1/2 and infinity, which rounds less than the usual choice of -2.
#pragma once

namespace mvtta {

// clang-format off
inline constexpr float kInputTransform[6][6] = {  // B
    {1,  1.5, -2,   -1.5,  1,   0},
    {0, -1,   -2.5, -0.5,  1,   0},
    {0,  1,    0.5, -2.5,  1,   0},
    {0, -0.5, -1,    0.5,  1,   0},
    {0,  2,   -1,   -2,    1,   0},
    {0,  1,    1.5, -2,   -1.5, 1}};
inline constexpr float kWeightTransform[6][3] = {  // G
    {  1,          0,          0},
    { -1.0 / 3,   -1.0 / 3,   -1.0 / 3},
    {  1.0 / 3,   -1.0 / 3,    1.0 / 3},
    {  1.0 / 15,   2.0 / 15,   4.0 / 15},
    {-16.0 / 15,   8.0 / 15,  -4.0 / 15},
    {  0,          0,          1}};
inline constexpr float kOutputTransform[4][6] = {  // A
    {1, 1,  1, 1,  1,     0},
    {0, 1, -1, 2, -0.5,   0},
    {0, 1,  1, 4,  0.25,  0},
    {0, 1, -1, 8, -0.125, 1}};
// clang-format on

}  // namespace mvtta

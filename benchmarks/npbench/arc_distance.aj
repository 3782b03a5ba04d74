# The angle between pairs of points on a sphere, by the haversine formula.
in theta_1, phi_1, theta_2, phi_2: f64[N]
out angle

def haversine(a) = sin(a / 2) ** 2

h[n] = haversine(theta_2[n] - theta_1[n]) + cos(theta_1[n]) * cos(theta_2[n]) * haversine(phi_2[n] - phi_1[n])
angle[n] = 2 * atan2(sqrt(h[n]), sqrt(1 - h[n]))

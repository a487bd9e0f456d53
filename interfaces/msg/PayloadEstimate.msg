# The load on the tip, in the frame named in the header, with standard deviations.

std_msgs/Header header
float64 mass                  # kg
float64[3] center_of_mass     # m
float64[9] inertia            # kg m^2 about the centre of mass, row by row
float64 mass_deviation
float64[3] center_of_mass_deviation
float64[9] inertia_deviation

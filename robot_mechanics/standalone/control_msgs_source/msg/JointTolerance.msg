# For each quantity, 0 means the controller's default and -1 means no limit.
string name
float64 position
float64 velocity
float64 acceleration

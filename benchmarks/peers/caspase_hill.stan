// Caspase model 6: the Hill law under Stan's Runge-Kutta solver.
functions {
  vector depletion(real t, vector left, real vmax, real k_half, real h) {
    return [-vmax / (1 + pow(k_half / fmax(left[1], 1e-12), h))]';
  }
}
data {
  int n_curves;
  int n_times;
  vector[n_curves] substrate;
  array[n_curves, n_times] real hours;
  array[n_curves] vector[n_times] product;
}
parameters {
  real<lower=0> vmax, k_half, h, sigma;
  vector<lower=0, upper=substrate>[n_curves] p0;
  vector[n_curves] baseline;
}
model {
  vmax ~ lognormal(0, 1);
  k_half ~ lognormal(0, 1);
  h ~ lognormal(0, 0.5);
  sigma ~ std_normal();
  baseline ~ std_normal();
  for (i in 1:n_curves) {
    vector[1] first = [substrate[i] - p0[i]]';
    vector[n_times - 1] later = to_vector(ode_rk45(depletion, first, 0, hours[i, 2:], vmax, k_half, h)[:, 1]);
    product[i] ~ normal(substrate[i] + baseline[i] - append_row(first, later), sigma);
  }
}

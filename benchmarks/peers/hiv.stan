// HIV protease by mass action. The inactivated enzyme acts on nothing, and is left out.
functions {
  vector scheme(real t, vector y, vector k) {
    real pairing = 0.1 * square(y[1]) - 0.001 * y[2];
    real binding = 100 * y[2] * y[3] - k[1] * y[4];
    real turnover = k[2] * y[4];
    real product = 100 * y[2] * y[5] - k[3] * y[6];
    real inhibitor = 100 * y[2] * y[7] - k[4] * y[8];
    return [-2 * pairing, pairing - binding + turnover - product - inhibitor, -binding, binding - turnover,
            turnover - product, product, -inhibitor, inhibitor - k[5] * y[8]]';
  }
}
data {
  int curves;
  int n;
  array[n] real seconds;
  vector[curves] inhibitor;
  array[curves] vector[n] signal;
}
parameters {
  vector<lower=log(1e-6), upper=log(1e6)>[5] log_k;  // ks, kcat, kp, ki, kde
  vector<lower=10, upper=40>[curves] S0;
  vector<lower=0.002, upper=0.006>[curves] E0;
  vector<lower=-0.1, upper=0.1>[curves] baseline;
  real<lower=0> sigma;
}
model {
  sigma ~ lognormal(-5, 2);
  for (c in 1:curves) {
    vector[8] start = [0, E0[c], S0[c], 0, 0, 0, inhibitor[c], 0]';
    vector[n] made = to_vector(ode_bdf_tol(scheme, start, 0, seconds, 1e-6, 1e-9, 20000, exp(log_k))[:, 5]);
    signal[c] ~ normal(0.024 * made + baseline[c], sigma);
  }
}

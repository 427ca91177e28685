// An SIR model of the boys in bed, with negative-binomial counts.
functions {
  vector sir(real t, vector y, real beta, real gamma) {
    real infections = beta * y[1] * y[2] / 763;
    return [-infections, infections - gamma * y[2]]';
  }
}
data {
  int n;
  array[n] real days;
  array[n] int in_bed;
}
parameters {
  real<lower=0> beta, gamma, phi;
}
model {
  beta ~ lognormal(0, 1);
  gamma ~ lognormal(-1, 1);
  phi ~ lognormal(2, 1.5);
  in_bed ~ neg_binomial_2(ode_rk45_tol(sir, [762, 1]', 0, days, 1e-6, 1e-6, 20000, beta, gamma)[:, 2], phi);
}

# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # 5. Fixed aspect ratio
#
# **Suppose that there are only four weak features for each row. The floor is then a broad band,
# whose top is nine times its bottom. Does subtracting one number still help? Which number?**
#
# [Section 4](04_sharp_floors.ipynb) needed far more features than rows. Here their ratio stays
# fixed, and with one strong feature every limit can be found exactly. The best correction leaves
# the population eigenvalue as the denominator. If that feature is strong enough to stand out in the
# sample, this always improves on PCR at rank 1. But the risk no longer tends to zero, and PCR at a higher rank can do better still.
#
# This chapter derives the formulas and tests them. [Appendix A.2](a2_fixed_aspect_proofs.ipynb)
# justifies the passages to the limit. Results marked *ours* are not in the paper.

# %% tags=["parameters"]
n = 100  # rows; the checks also use multiples of n and m
m = 400  # weak features
spike = 4.0  # variance of the one strong feature
tau = 0.5  # variance of each weak feature
noise = 0.5  # standard deviation of the response noise
correction_share = 0.5  # in Theorem 5.4, the correction as a share of the cutoff
replications = 200  # independent designs behind each average
seed = 0  # fixes every random draw

# %% tags=["parameter-checks", "hide-input"]
from dpcr.book import require

require.integer("n", n, 40, 500)
require.integer("m", m, n + 20, 4_000_000 // n)
require.number("tau", tau, 1e-6, 1e6)
require.number("spike", spike, 0, 1e5 * tau)
require.that(spike >= 1.001 * tau, "spike must be larger than tau, by 0.1% at least")
require.number("noise", noise, 0, 1e3)
require.number("correction_share", correction_share, 0, 0.9)
require.integer("replications", replications, 100, 2_000)
require.integer("seed", seed)

# %% tags=["hide-input"]
import matplotlib.pyplot as plt
import numpy as np
import sympy
from scipy.integrate import quad
from scipy.optimize import minimize_scalar

from dpcr import style
from dpcr.book import check, show
from dpcr.regression.floors import weights
from dpcr.simulation import draw_spike, mean_and_error, replicate
from dpcr.theory import Population, SpikedLimit


def estimates(samples):
    """Each column's mean and standard error, as text."""
    return [show.estimate(*pair) for pair in zip(*mean_and_error(samples), strict=True)]


# %% [markdown]
# ## Assumption 5.1: one spike
#
# **Assumption 5.1.** One feature, the *spike*, has variance $\lambda$ and carries all of the
# signal. The other $m$ have variance $\tau$, with $0 < \tau < \lambda$:
#
# $$X = [\sqrt\lambda\, z \;\; \sqrt\tau\, Z_T], \quad \frac mn \to \gamma > 1, \quad \beta^\star = b\,e_1, \quad \Sigma = \operatorname{diag}(\lambda, \tau I_m). \tag{48}$$
#
# The $n$-vector $z$ and the $n \times m$ matrix $Z_T$ have independent standard Gaussian entries,
# $e_1$ is the first coordinate axis, and $b \ne 0$. We call $\gamma$ the *aspect ratio*. The
# response is $X\beta^\star$ plus noise of standard deviation $\sigma$. In the code
# $b^2\lambda = 1$, so predicting zero has risk 1.
#
# Write $\hat\mu_i$ and $\hat v_i$ for the eigenvalues and eigenvectors of
# $\hat\Sigma = X^\top X/n$. The *overlap* of component $i$ is $(\hat v_i^\top e_1)^2$: the share
# of the spike's direction that it holds. Every risk below depends on $X$ only through the
# eigenvalues and the overlaps. `draw_spike` samples those from a tridiagonal matrix, without
# forming $X$. We first test it against designs built exactly as (48) says.

# %%
gamma = m / n
limit = SpikedLimit(spike, gamma, tau)


def draw_scaled(strength, scale, rng, top_only=False):
    """A design with scale * n rows and scale * m weak features, and its overlaps."""
    population = Population.flat(scale * n, strength, scale * m, floor=gamma * tau, noise=noise)
    sample = draw_spike(population, rng, top_only=top_only)
    return sample, strength * sample.signal**2


def both_samplers(rng):
    head = np.sqrt(spike) * rng.standard_normal(n)
    tail = np.sqrt(tau) * rng.standard_normal((n, m))
    tail_gram = tail @ tail.T / n
    eigenvalues, vectors = np.linalg.eigh(tail_gram + np.outer(head, head) / n)
    overlaps = (head @ vectors) ** 2 / (n * eigenvalues)
    found = {"dense": [eigenvalues[-1], overlaps[-1], overlaps.sum()]}
    for name, strength in {"fast": spike, "other convention": spike + tau}.items():
        sample, overlaps = draw_scaled(strength, 1, rng)
        found[name] = [sample.eigenvalues[0], overlaps[0], overlaps.sum()]
    return found | {"tail": np.linalg.eigvalsh(tail_gram)}


drawn = replicate(both_samplers, replications, seed, "both samplers")
check.statistical(
    "Assumption 5.1",
    "The fast sampler and (48) give the same mean top eigenvalue, top overlap and total overlap.",
    drawn["fast"] - drawn["dense"],
    0,
    wrong={
        "the spike's variance is $\\lambda + \\tau$, as in some papers": (
            drawn["other convention"] - drawn["dense"],
            0,
        )
    },
)

# %% [markdown]
# ## The floor becomes a bulk
#
# The floor is the spectrum of the tail's Gram matrix $K_T = \tau Z_TZ_T^\top/n$, which
# Section 4 calls $K_T^{(1)}$. We import its
# limit from Marchenko and Pastur (1967). Its $n$ eigenvalues fill an interval $[\ell, u]$, the
# *bulk*, and have mean $a$:
#
# $$\ell = \tau(\sqrt\gamma - 1)^2, \qquad u = \tau(\sqrt\gamma + 1)^2, \qquad a = \gamma\tau. \tag{49}$$
#
# Their histogram tends to a probability law $F$ with density
#
# $$\frac{dF}{dx} = \frac{\sqrt{(u - x)(x - \ell)}}{2\pi\tau x}.$$
#
# The bulk's length over its mean is $(u - \ell)/a = 4/\sqrt\gamma$, and more rows do not shrink it. So we can no
# longer treat $K_T$ as $aI_n$. We work instead with the *Stieltjes transform*
# $G(t) = \int dF(x)/(x - t)$, the limit of $\operatorname{tr}(K_T - tI)^{-1}/n$. The same theorem
# says that it solves
#
# $$t = -\frac1G + \frac{\gamma\tau}{1 + \tau G}. \tag{MP}$$
#
# Everything in this chapter follows from that equation. We first check it against the density.

# %%
lower, upper = limit.edges
points = np.array([-limit.floor, 0, 2 * upper])
transform = np.array([limit.bulk_integral(lambda x, t=t: 1 / (x - t)) for t in points])
check.exact(
    "(49)",
    "The density's Stieltjes transform solves (MP) on both sides of the bulk.",
    -1 / transform + gamma * tau / (1 + tau * transform),
    points,
    wrong={"a sharp floor, $t = a - 1/G$": (limit.floor - 1 / transform, points)},
)

# %% [markdown]
# Then we check the density against the dense draws. Two known finite-size effects need an
# allowance. To first order, the expected count above a point is off by at most a quarter of an
# eigenvalue, and we allow half. An extreme eigenvalue fluctuates on the Tracy–Widom scale,
# `edge_unit` below, of order $n^{-2/3}$. On average it lies about 1.2 such units inside its edge,
# and we allow two.

# %%
cutoffs = np.r_[0, lower + (upper - lower) * np.array([0.25, 0.5, 0.75])]
tail = drawn["tail"]
shape = np.c_[tail.mean(axis=1), tail[:, 0], tail[:, -1], (tail[:, :, None] >= cutoffs).mean(1)]
share_above = np.array([limit.bulk_integral(lambda x: 1, s) for s in cutoffs])
edge_unit = (tau * np.array(limit.edges) ** 2 / gamma**0.5) ** (1 / 3) / n ** (2 / 3)
first_order_edges = limit.floor * (1 + np.array([-2, 2]) / gamma**0.5)
check.statistical(
    "(49)",
    "The tail's eigenvalues have mean $a$, reach from $\\ell$ to $u$, and have the shares that $F$ gives above four cutoffs.",
    shape,
    np.r_[limit.floor, lower, upper, share_above],
    bias=np.r_[0, 2 * edge_unit, np.full(4, 0.5 / n)],
    wrong={
        "edges symmetric about the mean": (
            shape,
            np.r_[limit.floor, first_order_edges, share_above],
        ),
        "$F$ normalised by $m$, not $n$": (
            shape,
            np.r_[limit.floor, lower, upper, share_above / gamma],
        ),
    },
)

# %% [markdown]
# ## The outlier and its overlap
#
# **Equations (50) to (52).** If the spike is above the *transition*,
#
# $$\lambda > \tau(1 + \sqrt\gamma), \tag{50}$$
#
# then the top eigenvalue leaves the bulk. It tends to $\rho$, and its overlap tends to $\chi$:
#
# $$\rho = \lambda\left(1 + \frac{\gamma\tau}{\lambda - \tau}\right), \tag{51}$$
#
# $$\chi = \frac{1 - \gamma\tau^2/(\lambda - \tau)^2}{1 + \gamma\tau/(\lambda - \tau)}. \tag{52}$$
#
# Otherwise it sticks to the edge $u$, and its overlap tends to zero. The paper cites these limits
# from Baik and Silverstein (2006) and Green and Romanov (2025). Here is where they come from.
#
# **The eigenvalue.** Let $x_1 = \sqrt\lambda\,z$ be the spike's column, so that the whole Gram
# matrix is $K = K_T + x_1x_1^\top/n$. An eigenvector $\hat u$ with eigenvalue $\mu$ therefore has
# $(K_T - \mu I)\hat u = -x_1(x_1^\top\hat u)/n$. So $\hat u$ is parallel to $(K_T - \mu I)^{-1}x_1$.
# Solve for $\hat u$, multiply by $x_1^\top$ and cancel $x_1^\top\hat u$:
#
# $$1 + Q_n(\mu) = 0, \qquad Q_n(t) = \frac{x_1^\top (K_T - tI)^{-1} x_1}{n}.$$
#
# The column $x_1$ is independent of $K_T$ and favours no direction. So $Q_n$ averages over the
# tail's eigenvalues, and tends to $\lambda G(t)$ off the bulk. An outlier must therefore solve
# $G(\rho) = -1/\lambda$. Put $G = -1/\lambda$ in (MP), and (51) appears.
#
# **The transition.** Off the bulk $G$ increases with $t$, so $dt/dG > 0$ in (MP). The bulk begins
# where that stops, at $dt/dG = 0$, which gives
# $G(u) = -1/\{\tau(1 + \sqrt\gamma)\}$. To the right of the bulk, $G$ rises from there to 0.
# It passes through $-1/\lambda$ exactly when (50) holds.
#
# **The overlap.** The vector $(K_T - \mu I)^{-1}x_1$ has squared length $nQ_n'(\mu)$, and its inner
# product with $x_1$ is $-n$. Since $\hat v = X^\top\hat u/\sqrt{n\mu}$, the overlap is
#
# $$\frac{(x_1^\top\hat u)^2}{n\mu} = \frac{1}{\mu\,Q_n'(\mu)} \to \frac{1}{\rho\lambda\,G'(\rho)}.$$
#
# Differentiating (MP) gives $1/G'(\rho) = \lambda^2(1 - \omega)$, where
#
# $$\omega = \frac{\gamma\tau^2}{(\lambda - \tau)^2}$$
#
# is below 1 exactly when (50) holds. So $\chi = \lambda(1 - \omega)/\rho$, which is (52).

# %%
λ, τ, γ = sympy.symbols("lambda tau gamma", positive=True)
G = sympy.Symbol("G")
point = -1 / G + γ * τ / (1 + τ * G)  # equation (MP)
ω = γ * τ**2 / (λ - τ) ** 2
ρ = λ * (1 + γ * τ / (λ - τ))
χ = (1 - ω) / (1 + γ * τ / (λ - τ))
transition = τ * (1 + sympy.sqrt(γ))
check.symbolic(
    "(50)–(52)",
    "(MP) gives the outlier (51) and the overlap (52). At the transition (50) they equal $u$ and 0.",
    [
        point.subs(G, -1 / λ),
        (point.diff(G) / (λ * point)).subs(G, -1 / λ),
        ρ.subs(λ, transition),
        χ.subs(λ, transition),
    ],
    [ρ, χ, τ * (sympy.sqrt(γ) + 1) ** 2, 0],
    wrong={
        "the sharp floor's outlier, $\\lambda + a$": (point.subs(G, -1 / λ), λ + γ * τ),
        "a transition at $\\lambda = \\tau\\sqrt\\gamma$": (χ.subs(λ, τ * sympy.sqrt(γ)), 0),
    },
)

# %% [markdown]
# Now we simulate spikes on both sides of the transition, at the given size and at 25 times that.
# The sharp corner in the limit forms slowly, so near it a small sample is far from the formulas.

# %%
multiples = np.array([0.7, 1.0, 1.25, 2.0, 3.0])
strengths = tau + multiples * (limit.threshold - tau)


def top_pairs(strength, scale, count):
    def top_pair(rng):
        sample, overlaps = draw_scaled(strength, scale, rng, top_only=True)
        return {"pair": [sample.eigenvalues[0], overlaps[0]]}

    return replicate(top_pair, count, seed, f"top pair {strength:.3g} {scale}")["pair"]


pairs = {scale: np.stack([top_pairs(s, scale, 40) for s in strengths], 1) for scale in (1, 25)}

# %% tags=["hide-input"]
curve = [SpikedLimit(s, gamma, tau) for s in np.linspace(tau, 1.05 * strengths[-1], 200)]
fig, axes = plt.subplots(1, 2, figsize=(7.2, 3.1))
for column, (ax, name) in enumerate(zip(axes, ["outlier", "overlap"], strict=True)):
    ax.plot(
        [c.spike for c in curve],
        [getattr(c, name) for c in curve],
        color=style.BLACK,
        label="limit",
    )
    for scale, marker, colour in [(1, "s", style.ORANGE), (25, "o", style.BLUE)]:
        mean, error = mean_and_error(pairs[scale][..., column])
        ax.errorbar(strengths, mean, error, fmt=marker, color=colour, label=f"{scale * n:,} rows")
    ax.axvline(limit.threshold, **style.GUIDE, label="transition (50)")
    ax.set(xlabel="spike $\\lambda$", ylabel=["top eigenvalue", "its overlap"][column])
axes[1].legend(loc="lower right")
show.figure(
    fig, "transition", "The top eigenvalue and its overlap start to rise at the transition."
)
limits = [SpikedLimit(s, gamma, tau) for s in strengths]
show.table(
    {
        "spike": strengths,
        f"top eigenvalue, {25 * n:,} rows": estimates(pairs[25][..., 0]),
        "its limit": [each.outlier for each in limits],
        f"overlap, {25 * n:,} rows": estimates(pairs[25][..., 1]),
        "the overlap's limit": [each.overlap for each in limits],
    }
)
show.text(
    f"Here $\\gamma = {gamma:.3g}$. The bulk runs from {lower:.3g} to {upper:.3g}, with mean "
    f"{limit.floor:.3g}, and the transition is at {limit.threshold:.3g}. Our spike of {spike:.3g} is "
    + (
        f"above it, with $\\rho = {limit.outlier:.3g}$ and $\\chi = {limit.overlap:.3g}$."
        if limit.separated
        else "not above it, so it leaves no outlier."
    )
)

# %% [markdown]
# ## Theorem 5.2: the best correction at rank 1
#
# dPCR divides by $\hat\mu_1 - a_0$ where PCR divides by $\hat\mu_1$. In the limit, that multiplies
# PCR's fit by the *gain* $c = \rho/(\rho - a_0)$.
#
# **Theorem 5.2.** Assume (48) and (50). Fix the parameters, a correction $0 \le a_0 < \rho$ and a
# margin $0 < g < \rho - a_0$. Then $\hat\mu_1 - a_0 \ge g$ with probability tending to one, the
# noise adds only $O_{\mathbb P}(1/n)$ to the risk $\overline R_X$ given the design, and in probability
#
# $$\overline R_X(\text{PCR at rank 1}) \to b^2\{\lambda(1 - \chi)^2 + \tau\chi(1 - \chi)\}, \tag{53}$$
#
# $$\overline R_X(\text{dPCR at rank 1}) \to b^2\{\lambda(c\chi - 1)^2 + \tau c^2\chi(1 - \chi)\}. \tag{54}$$
#
# The best gain, the best correction and the least risk are
#
# $$c^\star = \frac{\lambda}{\lambda\chi + \tau(1 - \chi)} = \frac\rho\lambda, \tag{55}$$
#
# $$a_0^\star = \rho(1 - \chi)\left(1 - \frac\tau\lambda\right) = \rho - \lambda = \frac{\gamma\tau\lambda}{\lambda - \tau}, \tag{56}$$
#
# $$b^2\frac{\lambda\tau(1 - \chi)}{\lambda\chi + \tau(1 - \chi)} = b^2\frac{\gamma\lambda\tau^2}{(\lambda - \tau)^2}. \tag{57}$$
#
# The gain $c^\star$ exceeds 1, and (57) is strictly below both (53) and the risk $b^2\lambda$ of
# predicting zero.
#
# **Intuition.** The top eigenvector is partly spike and partly tail. Turning up the gain restores
# the spike's coefficient, but it also magnifies the false coefficients on the tail. The best gain
# stops short of full restoration.
#
# **Derivation.** Without noise, PCR at rank 1 projects $\beta^\star$ on $\hat v_1$, and dPCR
# returns $c\,\hat v_1\hat v_1^\top\beta^\star$. This vector has first entry $bc\chi$ and squared
# length $b^2c^2\chi$. Its other entries therefore have squared length $b^2c^2\chi(1 - \chi)$. The
# risk charges $\lambda$ for each unit of squared error on the spike and $\tau$ on the tail. That
# is (54), and $c = 1$ gives (53).
#
# The risk is a parabola in $c$, lowest at $c^\star = \lambda/\{\lambda\chi + \tau(1 - \chi)\}$. The
# denominator is $\hat v_1^\top\Sigma\hat v_1$, the variance that the top component has on *new*
# rows. From (51) and (52) it equals $\lambda^2/\rho$
# ([Appendix A.2](a2_fixed_aspect_proofs.ipynb), step 3). So $c^\star = \rho/\lambda$, and
# $\rho - a_0^\star = \lambda$. The parabola's lowest value is
# $b^2\lambda(1 - c^\star\chi) = b^2\lambda\omega$, which is (57).

# %%
correction = sympy.Symbol("a_0")
gain = ρ / (ρ - correction)
risk = λ * (gain * χ - 1) ** 2 + τ * gain**2 * χ * (1 - χ)  # (54), with b = 1
(best,) = sympy.solve(sympy.factor(risk.diff(correction)), correction)
new_variance = λ * χ + τ * (1 - χ)
check.symbolic(
    "Theorem 5.2",
    "The one stationary point of (54) has every form given in (55), (56) and (57).",
    [gain.subs(correction, best)] * 2 + [best] * 3 + [risk.subs(correction, best)] * 2,
    [
        *(λ / new_variance, ρ / λ),
        *(ρ * (1 - χ) * (1 - τ / λ), ρ - λ, γ * τ * λ / (λ - τ)),
        *(λ * τ * (1 - χ) / new_variance, γ * λ * τ**2 / (λ - τ) ** 2),
    ],
    wrong={
        "the best correction is the bulk's mean": (best, γ * τ),
        "the best gain restores the spike fully, $c = 1/\\chi$": (
            gain.subs(correction, best),
            1 / χ,
        ),
    },
)

# %% [markdown]
# A numerical search that knows nothing of this algebra should find the same point. It locates the
# minimum of a parabola only to about the square root of the rounding error, hence the looser
# tolerance.

# %%
above_transition = {"the spike is above the transition (50)": limit.separated}
clearly_above = above_transition | {"the overlap is at least 0.01": limit.overlap >= 0.01}
least_risk = gamma * tau**2 / (spike - tau) ** 2  # (57)
found = minimize_scalar(
    lambda share: limit.rank_one_risk(share * limit.outlier),
    bounds=(0, 1),
    options={"xatol": 1e-10},
)
check.exact(
    "Theorem 5.2",
    "Minimising (54) numerically finds the correction (56), as a share of $\\rho$, and the risk (57).",
    [found.x, found.fun],
    [limit.optimal_correction / limit.outlier, least_risk],
    tolerance=1e-6,
    wrong={"the bulk's mean": ([found.x, found.fun], [limit.floor / limit.outlier, least_risk])},
    assuming=clearly_above,
)

# %% [markdown]
# The third route is simulation, and it needs some care. At finite $n$ we expect an average to miss
# its limit by about $k/n$, for a constant $k$ that we do not know. We cancel that term instead of guessing an
# allowance for it. If $Y_n$ is a measurement on $n$ rows, then
#
# $$\frac{4Y_{4n} - Y_n}{3}$$
#
# has a bias of order $1/n^2$, far below our standard errors. This is Richardson extrapolation, and
# the remaining statistical checks use it. It needs a smooth approach to the limit, so we ask that
# the outlier stand well clear of the bulk. The outlier's standard deviation is at most about
# $\lambda\sqrt{2/n}$.


# %%
def at_two_sizes(measure, scale, label):
    """Measurements at one scale, at four times that, and extrapolated to the limit."""
    small, large = (
        replicate(lambda rng, k=k: measure(k, rng), replications, seed, f"{label} {k}")
        for k in (scale, 4 * scale)
    )
    return small, large, {name: (4 * large[name] - small[name]) / 3 for name in small}


# %% [markdown]
# We try three corrections on the same designs, with $25n$ and $100n$ rows. First come the
# theorem's two ingredients, the outlier and its overlap.

# %%
corrections = {"none (PCR)": 0.0, "the bulk's mean": limit.floor}
if limit.separated:
    corrections["the best, (56)"] = limit.optimal_correction


def rank_one(scale, rng):
    sample, overlaps = draw_scaled(spike, scale, rng, top_only=True)
    return {
        "pair": [sample.eigenvalues[0], overlaps[0]],
        "risk": [sample.risk(1, floor) for floor in corrections.values()],
    }


_, largest, top = at_two_sizes(rank_one, 25, "rank one")
resolved = above_transition | {
    f"the outlier is ten standard deviations from the bulk at {25 * n:,} rows": (
        limit.outlier - upper >= 10 * spike * np.sqrt(2 / (25 * n))
    )
}
check.statistical(
    "(50)–(52)",
    "The simulated top eigenvalue and overlap tend to (51) and (52).",
    top["pair"],
    [limit.outlier, limit.overlap],
    wrong={
        "the sharp floor's outlier, $\\lambda + a$": (
            top["pair"],
            [spike + limit.floor, limit.overlap],
        ),
        "the sharp floor's overlap, $\\lambda/(\\lambda + a)$": (
            top["pair"],
            [limit.outlier, spike / (spike + limit.floor)],
        ),
    },
    assuming=resolved,
)

# %% [markdown]
# Then the risks themselves. The figure splits (54) into its two errors.

# %%
rank_one_limits = [limit.rank_one_risk(floor) for floor in corrections.values()]
gains = limit.outlier / (limit.outlier - np.array(list(corrections.values())))
check.statistical(
    "Theorem 5.2",
    "The simulated risks tend to (53), to (54) at the bulk's mean, and to (57).",
    top["risk"],
    rank_one_limits,
    wrong={
        "coefficients on the tail cost nothing": (top["risk"], (gains * limit.overlap - 1) ** 2)
    },
    assuming=resolved,
)

# %% tags=["hide-input"]
grid = np.linspace(0, limit.outlier * (1 - limit.overlap / 1.35), 200, endpoint=False)
on_spike = (limit.overlap * limit.outlier / (limit.outlier - grid) - 1) ** 2
total = limit.rank_one_risk(grid)
fig, ax = plt.subplots()
ax.plot(grid, total, "-", color=style.BLACK, label="risk (54)")
ax.plot(grid, on_spike, "--", color=style.GREEN, label="error on the spike")
ax.plot(grid, total - on_spike, "-.", color=style.PURPLE, label="error on the tail")
for (name, floor), mean, method in zip(
    corrections.items(), largest["risk"].mean(axis=0), ["PCR", "dPCR", "oracle dPCR"], strict=False
):
    look = style.METHODS[method] | {"linestyle": "none", "markersize": 7}
    ax.plot(floor, mean, **look, label=f"simulated: {name}")
ax.set(xlabel="correction $a_0$", ylabel="risk at rank 1")
ax.legend(loc="upper center", ncols=2)
ax.set_ylim(top=1.3 * total.max())
show.figure(
    fig, "correction", "A larger correction trades error on the spike for error on the tail."
)
show.table(
    {
        "correction": list(corrections),
        "$a_0$": list(corrections.values()),
        f"risk, {100 * n:,} rows": estimates(largest["risk"]),
        "limit": rank_one_limits,
    }
)
show.text(
    f"The best correction leaves {least_risk / rank_one_limits[0]:.0%} of PCR's risk at rank 1. "
    f"What remains, {least_risk:.2g}, does not shrink with more rows."
    if limit.separated
    else "Below the transition the top component holds no signal in the limit, so no correction helps."
)

# %% [markdown]
# ## Only ratios matter
#
# **Equations (58) to (60).** A change of units multiplies every variance by one factor. So measure
# them all in units of $\tau$:
#
# $$\xi = \frac\lambda\tau, \qquad \rho^\circ = \frac\rho\tau = \xi\left(1 + \frac{\gamma}{\xi - 1}\right), \qquad \alpha_0 = \frac{a_0}{\tau}. \tag{58}$$
#
# The overlap depends only on $\xi$ and $\gamma$, and the gain is
# $c = \rho^\circ/(\rho^\circ - \alpha_0)$. The risk (54) and the correction (56) become
#
# $$b^2\tau\,\{\xi(c\chi - 1)^2 + c^2\chi(1 - \chi)\}, \tag{59}$$
#
# $$\frac{a_0^\star}{\tau} = \rho^\circ(1 - \chi)\left(1 - \frac1\xi\right). \tag{60}$$
#
# So $\tau$ may vanish or diverge as $n$ grows, provided that $\xi$, $\gamma$ and $\alpha_0$ settle
# down and the margin is a fixed multiple of $\tau$. Only the noise does not scale. It adds
# $O_{\mathbb P}(\sigma^2/n)$, which can be dropped only if that is small beside $b^2\tau$.
#
# We rescale the model over sixteen decades, and compare with (58) to (60), which never see $\tau$.
# Below the transition we borrow a stronger spike.

# %%
xi = (spike if limit.separated else 2 * limit.threshold) / tau
scaled_outlier = xi * (1 + gamma / (xi - 1))
overlap = (1 - gamma / (xi - 1) ** 2) / (1 + gamma / (xi - 1))
mean_gain = scaled_outlier / (scaled_outlier - gamma)  # alpha_0 = gamma: the bulk's mean
unit_free = [
    scaled_outlier,
    xi * (mean_gain * overlap - 1) ** 2 + mean_gain**2 * overlap * (1 - overlap),
    scaled_outlier * (1 - overlap) * (1 - 1 / xi),
]


def in_units(unit, alpha_0):
    model = SpikedLimit(xi * unit, gamma, unit)
    risk = model.rank_one_risk(alpha_0 * unit, energy=model.spike)  # b = 1
    return np.array([model.outlier, risk, model.optimal_correction]) / unit / unit_free


check.exact(
    "(58)–(60)",
    "For $\\tau$ from $10^{-8}$ to $10^8$, the outlier, risk and best correction are $\\tau$ times (58), (59) and (60).",
    [in_units(unit, gamma) for unit in (1e-8, 1, 1e8)],
    1,
    wrong={"the correction need not be rescaled": ([in_units(u, gamma / u) for u in (1, 1e8)], 1)},
)

# %% [markdown]
# ## Back to a sharp floor
#
# **Equation (61).** Let $\gamma$ grow while the ratio $\kappa = \lambda/a$ of spike to floor stays
# fixed. Then $\tau/\lambda = 1/(\kappa\gamma)$ and $\omega$ both vanish, so
#
# $$\frac\rho a \to 1 + \kappa, \qquad \chi \to \frac{\kappa}{1 + \kappa}, \qquad \frac{a_0^\star}{a} \to 1. \tag{61}$$
#
# This is the picture of [Section 1](01_introduction.ipynb): the eigenvalue is the spike plus the
# floor, the overlap is the attenuation (1), and the floor is the right amount to subtract. It is a
# limit of limits, first in $n$ and then in $\gamma$. Letting both grow together takes
# [Theorem 4.4](04_sharp_floors.ipynb).

# %%
κ = sympy.Symbol("kappa", positive=True)
collapsed = [
    sympy.limit(sympy.factor(ratio.subs(λ, κ * γ * τ)), γ, sympy.oo)
    for ratio in (ρ / (γ * τ), χ, best / (γ * τ))
]
check.symbolic(
    "(61)",
    "As the bulk collapses, (51), (52) and (56) have the three limits in (61).",
    collapsed,
    [1 + κ, κ / (1 + κ), 1],
    wrong={"the eigenvector becomes exact, $\\chi \\to 1$": (collapsed[1], 1)},
)

# %% [markdown]
# ## Three denominators
#
# **Equation (62).** The denominator that predicts best is the population spike itself:
#
# $$\frac{\rho}{c^\star} = \rho\,\frac{\lambda\chi + \tau(1 - \chi)}{\lambda} = \lambda. \tag{62}$$
#
# It lies between two other natural choices.
#
# | Aim | Denominator | Compared with $\lambda$ |
# |---|---|---|
# | Subtract the bulk's mean | $\rho - a = \lambda + a\tau/(\lambda - \tau)$ | Larger: it corrects too little |
# | Predict best | $\lambda$ | |
# | Restore the spike's coefficient | $\rho\chi = \lambda(1 - \omega)$ | Smaller: it magnifies the tail too much |
#
# The paper stresses that the mean is the wrong correction, since
# $a_0^\star/a = \lambda/(\lambda - \tau) > 1$. How much does that cost?
#
# **Ours: the mean is never far wrong.** Above the transition, subtracting $a$ gives a limiting risk
# below $9/8$ of the least risk (57).
#
# *Proof.* On the parabola (54), a gain $c$ costs $b^2\chi(\lambda^2/\rho)(c - c^\star)^2$ more than
# the best. Put in $c = \rho/(\rho - a)$ and divide by (57), which is $b^2\lambda\omega$. Use
# $\rho\chi = \lambda(1 - \omega)$ and $\rho - a = \lambda + \omega(\lambda - \tau)$ from the table, and
# $\tau/(\lambda - \tau) = \sqrt{\omega/\gamma}$. The relative excess is
#
# $$\frac{(1 - \omega)\,a\tau}{(\rho - a)^2} = \frac{\omega(1 - \omega)}{(1 + \omega + \sqrt{\omega/\gamma})^2} < \frac{\omega(1 - \omega)}{(1 + \omega)^2} = \frac18 - \frac{(1 - 3\omega)^2}{8(1 + \omega)^2}.$$
#
# The bound is approached at $\omega = 1/3$ as $\gamma$ grows. ∎
#
# So what a broad bulk mainly takes away is the quality of the eigenvector, which no correction can
# restore. The choice between $a$ and $a_0^\star$ matters much less.

# %%
check.symbolic(
    "(62)",
    "The three denominators are as in the table, and the best is $\\lambda$.",
    [ρ - γ * τ, ρ - best, ρ * new_variance / λ, ρ * χ],
    [λ + γ * τ**2 / (λ - τ), λ, λ, λ * (1 - ω)],
    wrong={"the best denominator is $\\rho\\chi$": (ρ - best, ρ * χ)},
)

aspects, omegas = np.meshgrid(np.geomspace(1.01, 1e4, 25), np.linspace(0.01, 0.99, 50))
models = [
    SpikedLimit(1 + (g / w) ** 0.5, g) for g, w in zip(aspects.flat, omegas.flat, strict=True)
]
price_of_mean = [each.rank_one_risk(each.floor) for each in models] / omegas.ravel() - 1
price_of_restoring = [
    each.rank_one_risk(each.outlier * (1 - each.overlap)) for each in models
] / omegas.ravel() - 1
check.at_most(
    "Ours: the mean is never far wrong",
    "For aspect ratios from 1.01 to 10,000 and spikes above the transition, subtracting the mean adds at most $1/8$ to the least risk.",
    price_of_mean,
    1 / 8,
    wrong={
        "it adds at most $1/10$": (price_of_mean, 1 / 10),
        "restoring the coefficient is as safe": (price_of_restoring, 1 / 8),
    },
)

# %% [markdown]
# ## Proposition 5.3: where the signal goes
#
# The top component holds the share $\chi$ of the spike's direction. To study higher ranks we need
# to know where the rest is. Extend $\hat v_1, \dots, \hat v_n$ to a basis of all $p = m + 1$
# dimensions, with eigenvalue 0 for the new vectors. Now place each overlap at its eigenvalue:
#
# $$\nu_n^{\mathrm{full}} = \sum_{i=1}^p (\hat v_i^\top e_1)^2\,\delta_{\hat\mu_i}, \qquad \nu_n = \sum_{i=1}^n (\hat v_i^\top e_1)^2\,\delta_{\hat\mu_i} \Rightarrow \nu. \tag{63}$$
#
# Here $\delta_x$ is a unit mass at $x$, and $\Rightarrow$ is weak convergence. The overlaps add up
# to 1, so this *signal measure* is a probability distribution. Leaving out its mass at zero gives
# $\nu_n$.
#
# **Proposition 5.3.** Under (48), there is a probability measure $\nu^{\mathrm{full}}$ such that,
# for every bounded continuous $\varphi$, in probability,
#
# $$e_1^\top\varphi(\hat\Sigma)e_1 \to \int\varphi\,d\nu^{\mathrm{full}}. \tag{64}$$
#
# It has an atom at zero, of mass
#
# $$\nu_0 = \left\{1 + \frac{\lambda}{\tau(\gamma - 1)}\right\}^{-1} > 0. \tag{65}$$
#
# Above the transition it has an atom of mass $\chi$ at $\rho$. The rest lies on the bulk.
#
# The mass $\nu_0$ is the part of the spike's direction that is orthogonal to every row of $X$. No
# component contains it, at any rank.
#
# ### The density on the bulk
#
# The paper does not say how the rest is spread over the bulk, but its next theorem cannot be
# evaluated without knowing.
#
# **Ours: the signal's bulk density.** On $(\ell, u)$, on both sides of the transition and at it,
#
# $$\frac{d\nu}{dx} = \frac{\lambda\tau}{(\lambda - \tau)(\rho - x)}\,\frac{dF}{dx} = \frac{\lambda\sqrt{(u - x)(x - \ell)}}{2\pi x(\lambda - \tau)(\rho - x)}.$$
#
# Below the transition, $\rho$ still stands for the formula (51), although no eigenvalue goes there.
#
# **Step 1: the transform.** The Stieltjes transform of $\nu_n^{\mathrm{full}}$ is
# $S_n(t) = e_1^\top(\hat\Sigma - tI)^{-1}e_1$. The Sherman–Morrison formula turns it into
# $-1/[t\{1 + Q_n(t)\}]$, with the same $Q_n$ as before
# ([Appendix A.2](a2_fixed_aspect_proofs.ipynb#one-identity) has the three lines). So its limit is
#
# $$S(t) = -\frac{1}{t\,\{1 + \lambda G(t)\}}.$$
#
# **Step 2: the atoms.** An atom of mass $w$ at $x$ adds a pole $w/(x - t)$. The pole at $t = 0$ has
# mass $1/\{1 + \lambda G(0)\}$. Setting $t = 0$ in (MP) gives $G(0) = 1/\{\tau(\gamma - 1)\}$, and
# hence (65). The only other pole is the outlier, where $1 + \lambda G = 0$.
#
# **Step 3: the density.** A density is the imaginary part of its transform just above the real
# axis, divided by $\pi$. Taking imaginary parts in $S$,
#
# $$\frac{d\nu}{dx} = \frac{\lambda}{x\,\lvert 1 + \lambda G(x)\rvert^2}\,\frac{dF}{dx}.$$
#
# **Step 4: the modulus.** Cleared of fractions, (MP) is the quadratic
# $\tau xG^2 + \{x - \tau(\gamma - 1)\}G + 1 = 0$. Inside the bulk its roots are $G$ and the
# conjugate $\bar G$. We can read their sum and product off the coefficients:
#
# $$\lvert 1 + \lambda G\rvert^2 = 1 - \lambda\,\frac{x - \tau(\gamma - 1)}{\tau x} + \frac{\lambda^2}{\tau x} = \frac{(\lambda - \tau)(\rho - x)}{\tau x}.$$
#
# Put this into step 3. No step asked whether (50) holds. ∎
#
# The signal's density is thus the eigenvalues' density, tilted towards the top. The tilt is
# steepest when $\rho$ is close to $u$, and
#
# $$\rho - u = \frac{\{\lambda - \tau(1 + \sqrt\gamma)\}^2}{\lambda - \tau}.$$
#
# As the spike grows towards the transition, signal piles up against the upper edge. At the
# transition the density is infinite there. Beyond it, the pile breaks away and becomes the outlier.

# %%
x = sympy.Symbol("x", positive=True)
roots = sympy.solve(point - x, G)
modulus = sympy.expand((1 + λ * roots[0]) * (1 + λ * roots[1]))
check.symbolic(
    "Ours: the signal's bulk density",
    "The roots of (MP) give the modulus in step 4, and $\\rho - u$ is the square shown.",
    [modulus, ρ - τ * (sympy.sqrt(γ) + 1) ** 2],
    [(λ - τ) * (ρ - x) / (τ * x), (λ - transition) ** 2 / (λ - τ)],
    wrong={"$\\lambda$ for $\\lambda - \\tau$": (modulus, λ * (ρ - x) / (τ * x))},
)

# %% [markdown]
# The three parts must fit together. Their masses must add up to 1. Their mean must be
# $\lambda$, the limit of $e_1^\top\hat\Sigma e_1$. Their second moment must be
# $\lambda(\lambda + a)$, the limit of $x_1^\top Kx_1/n$. We test this by plain quadrature for a
# spike below the transition, one exactly at it, and one above it.

# %%
weak = SpikedLimit((tau + limit.threshold) / 2, gamma, tau)
strong = SpikedLimit(2 * limit.threshold, gamma, tau)
sides = {"below": weak, "at": SpikedLimit(limit.threshold, gamma, tau), "above": strong}


def moment_ratios(model, density):
    """The first three moments of a density with the model's atoms, over what they should be."""
    powers = np.arange(3)
    bulk = [quad(lambda x, k=k: x**k * density(x), lower, upper, epsabs=0)[0] for k in powers]
    atoms = model.null_mass * (powers == 0) + model.overlap * model.outlier**powers
    return (bulk + atoms) / [1, model.spike, model.spike * (model.spike + model.floor)]


bulk_mass = 1 - weak.null_mass
check.exact(
    "Ours: the signal's bulk density",
    "Below, at and above the transition, the density and the atoms have mass 1, mean $\\lambda$ and second moment $\\lambda(\\lambda + a)$.",
    [moment_ratios(model, model.signal_density) for model in sides.values()],
    1,
    tolerance=1e-7,  # quad aims for 1.5e-8
    wrong={
        "every bulk component holds the same share": (
            moment_ratios(weak, lambda x: bulk_mass * weak.bulk_density(x)),
            1,
        )
    },
)

# %% [markdown]
# Now the simulation, for our spike and for the weak one. From each design we record the overlaps
# in bins across the bulk, and the risks that the next section needs.

# %%
bins = np.r_[0, np.linspace(lower, upper, 17)[1:]]
cases = {"our spike": limit, "a weak spike": weak}


def whole_spectrum(strength, scale, rng):
    sample, overlaps = draw_scaled(strength, scale, rng)
    eigenvalues, pcr = sample.eigenvalues, sample.pcr_risks()
    ranks = np.sum(eigenvalues >= cutoffs[:, None], axis=1)
    corrected = weights(eigenvalues, ranks[:, None], correction_share * cutoffs[:, None])
    return {
        "null": 1 - overlaps.sum(),
        "bins": np.histogram(eigenvalues, bins, weights=overlaps)[0],
        "above": [overlaps[:rank].sum() for rank in ranks],
        "bounded": 1 - overlaps @ (eigenvalues / (eigenvalues + limit.floor)),
        "PCR": pcr[ranks],
        "dPCR": sample.risks(corrected)[np.arange(len(ranks)), ranks],
        "best PCR": pcr.min(),
    }


small, large, extrapolated = {}, {}, {}
for name, model in cases.items():
    small[name], large[name], extrapolated[name] = at_two_sizes(
        lambda scale, rng, model=model: whole_spectrum(model.spike, scale, rng), 1, name
    )


def measured(quantity):
    """A quantity extrapolated to the limit, for the two spikes side by side."""
    return np.stack([extrapolated[name][quantity] for name in cases], axis=1)


# %% [markdown]
# The proposition comes first. We test it with $\varphi(x) = a/(x + a)$, which is 1 at zero and so
# sees the atom there.

# %%
null_masses = np.array([model.null_mass for model in cases.values()])
positive_part = np.array(
    [model.signal_integral(lambda x: limit.floor / (x + limit.floor)) for model in cases.values()]
)
both = np.c_[measured("null"), measured("bounded")]
check.statistical(
    "Proposition 5.3",
    "For both spikes, the mass of (63) at zero tends to (65), and (64) holds for $\\varphi(x) = a/(x + a)$.",
    both,
    np.r_[null_masses, null_masses + positive_part],
    wrong={
        "$\\gamma$ for $\\gamma - 1$ in (65)": (
            both,
            np.r_[
                1 / (1 + np.array([spike, weak.spike]) / limit.floor), null_masses + positive_part
            ],
        ),
        "$\\nu$ for $\\nu^{\\mathrm{full}}$ in (64)": (both, np.r_[null_masses, positive_part]),
    },
)

# %% [markdown]
# The density predicts how much overlap lies above each cutoff. The figure shows it bin by bin,
# beside the shape that it would have if every bulk component held the same share.

# %%
mass_above = np.array(
    [[model.signal_integral(lambda x: 1, s) for s in cutoffs] for model in cases.values()]
)
overlap_limits = np.array([[limit.overlap], [weak.overlap]])
untilted = overlap_limits + (mass_above[:, :1] - overlap_limits) * share_above
check.statistical(
    "Ours: the signal's bulk density",
    "For both spikes, the total overlap above each of four cutoffs tends to the mass that the density and the outlier give.",
    measured("above"),
    mass_above,
    wrong={"every bulk component holds the same share": (measured("above"), untilted)},
)

# %% tags=["hide-input"]
inside = np.linspace(lower, upper, 400)
bin_edges = np.r_[lower, bins[1:]]
fig, axes = plt.subplots(1, 2, figsize=(7.2, 3.3))
for ax, (name, model) in zip(axes, cases.items(), strict=True):
    heights = large[name]["bins"].mean(axis=0) / np.diff(bin_edges)
    on_bulk = 1 - model.null_mass - model.overlap
    ax.stairs(heights, bin_edges, fill=True, color=style.SKY, label=f"{4 * n:,} rows")
    ax.plot(inside, model.signal_density(inside), "-", color=style.BLACK, label="our density")
    ax.plot(
        inside,
        on_bulk * model.bulk_density(inside),
        "--",
        color=style.VERMILION,
        label="without the tilt",
    )
    side = "above" if model.separated else "not above"
    ax.set(xlabel="eigenvalue", title=f"$\\lambda = {model.spike:.3g}$, {side} the transition")
axes[0].set(ylabel="overlap per unit of eigenvalue")
fig.legend(*axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=3)
show.figure(fig, "signal-density", "The signal's density is the bulk's, tilted towards the top.")
shown = [*sides.values(), limit]
show.table(
    {
        "spike": [*(f"{side} the transition" for side in sides), "our spike"],
        "$\\lambda$": [model.spike for model in shown],
        "at zero": [model.null_mass for model in shown],
        "on the bulk": [model.signal_integral(lambda x: 1) - model.overlap for model in shown],
        "at the outlier": [model.overlap for model in shown],
    }
)

# %% [markdown]
# The table divides the spike's direction into its three parts. Signal on the bulk is spread over
# order $n$ components, so each holds very little. Together they can hold a good deal, and a higher
# rank can collect it.
#
# ## Theorem 5.4: any cutoff
#
# Keep every component whose eigenvalue is at least a *cutoff* $s$, and subtract $a_0$ from each.
# Without noise, the fit is $f(\hat\Sigma)\beta^\star$ for the filter $f$ below. Two averages of the
# filter decide the risk:
#
# $$f(x) = \frac{x}{x - a_0}\,\mathbf 1\{x \ge s\}, \qquad C = \int f\,d\nu, \qquad B = \int f^2\,d\nu. \tag{66}$$
#
# **Theorem 5.4.** Assume (48). Fix a cutoff $s$ that is neither an edge of the bulk nor an atom of
# $\nu$, a margin $g > 0$ and a correction $0 \le a_0 \le s - g$. In probability, the risk of dPCR
# tends to
#
# $$b^2\{\lambda(C - 1)^2 + \tau(B - C^2)\} + \sigma^2\tau\int_s^\infty \frac{x\,dF(x)}{(x - a_0)^2}. \tag{67}$$
#
# For PCR the filter is 0 or 1, so $B$ and $C$ both equal the retained mass $A = \nu([s, \infty))$:
#
# $$R_{\mathrm{PCR}}(s) = b^2\{\lambda(1 - A)^2 + \tau(A - A^2)\} + \sigma^2\tau\int_s^\infty \frac{dF(x)}{x}. \tag{68}$$
#
# **Derivation.** The signal term is found as at rank 1. The fit $b\,f(\hat\Sigma)e_1$ has first
# entry $bC$ and squared length $b^2B$, which leaves $b^2(B - C^2)$ on the tail.
#
# The noise term is new. Noise gives the coefficient of $\hat v_i$ a variance of
# $\sigma^2\hat\mu_i/\{n(\hat\mu_i - a_0)^2\}$. A bulk component lies almost wholly in the tail, so
# the risk charges $\tau$ for it. One such term is of order $1/n$, which is why Theorem 5.2 had
# none. A cutoff inside the bulk keeps order $n$ of them, and their sum is an average over $F$.
#
# We check full rank and three cutoffs inside the bulk, for both spikes. At full rank we take
# $s = a_0 = 0$, which gives the same fit as any cutoff below the bulk. The function `by_hand` spells
# out (67), so that we can also break it on purpose. Unbroken, it must agree with the package.

# %%
theory = {
    method: np.array(
        [
            [model.cutoff_risk(s, share * s, noise=noise) for s in cutoffs]
            for model in cases.values()
        ]
    )
    for method, share in {"PCR": 0, "dPCR": correction_share}.items()
}


def by_hand(model, cutoff, correction, noise_weight=1, projector=False):
    """Equation (67), with two switches that make it wrong."""
    first = model.signal_integral(lambda x: x / (x - correction), cutoff)
    second = model.signal_integral(lambda x: (x / (x - correction)) ** 2, cutoff)
    on_tail = (first if projector else second) - first**2
    variance = noise**2 * tau * model.bulk_integral(lambda x: x / (x - correction) ** 2, cutoff)
    return (first - 1) ** 2 + tau / model.spike * on_tail + noise_weight * variance


def variant(share, **mistake):
    return [[by_hand(model, s, share * s, **mistake) for s in cutoffs] for model in cases.values()]


check.exact(
    "Theorem 5.4",
    "The package's limits are (66) to (68) as written.",
    [theory["PCR"], theory["dPCR"]],
    [variant(0), variant(correction_share)],
    wrong={"$B = C$, as for PCR": (theory["dPCR"], variant(correction_share, projector=True))},
)

# %% [markdown]
# Now the limits meet the simulated risks, which are exact for each design.

# %%
check.statistical(
    "Theorem 5.4",
    "For both spikes and four cutoffs, the simulated risk of dPCR tends to (67), with $C$ and $B$ from (66).",
    measured("dPCR"),
    theory["dPCR"],
    wrong={
        "no noise term, as at rank 1": (
            measured("dPCR"),
            variant(correction_share, noise_weight=0),
        ),
        "$B = C$, as for PCR": (measured("dPCR"), variant(correction_share, projector=True)),
    },
)
check.statistical(
    "Theorem 5.4",
    "On the same designs, the risk of PCR tends to (68).",
    measured("PCR"),
    theory["PCR"],
    wrong={"$F$ normalised by $m$, not $n$": (measured("PCR"), variant(0, noise_weight=1 / gamma))},
)

# %% [markdown]
# A cutoff in the gap between the bulk and the outlier keeps one component. The two theorems must
# then agree.

# %%
in_gap = (upper + limit.outlier) / 2
check.exact(
    "Theorem 5.4",
    "A cutoff between the bulk and the outlier turns (67) into Theorem 5.2's (54).",
    by_hand(limit, in_gap, limit.floor),
    limit.rank_one_risk(limit.floor),
    wrong={
        "$B = C$, as for PCR": (
            by_hand(limit, in_gap, limit.floor, projector=True),
            limit.rank_one_risk(limit.floor),
        )
    },
    assuming=above_transition,
)

# %% tags=["hide-input"]
sweep = np.linspace(lower, upper, 60)
fig, axes = plt.subplots(1, 2, figsize=(7.2, 3.3))
for ax, (name, model) in zip(axes, cases.items(), strict=True):
    for method, share, first in [("PCR", 0, 0), ("dPCR", correction_share, 1)]:
        look = style.METHODS[method]
        values = [model.cutoff_risk(s, share * s, noise=noise) for s in sweep]
        label = f"dPCR with $a_0 = {share:g}\\,s$" if first else "PCR"
        ax.plot(sweep, values, ["-", "--"][first], color=look["color"], label=label)
        mean, error = mean_and_error(large[name][method][:, first:])
        at = np.maximum(cutoffs, lower)[first:]
        ax.errorbar(at, mean, error, fmt=look["marker"], color=look["color"])
    if model.separated:
        best_at_one = model.rank_one_risk(model.optimal_correction)
        ax.axhline(best_at_one, **style.GUIDE, label="best dPCR at rank 1")
    ax.set(xlabel="cutoff $s$", title=f"$\\lambda = {model.spike:.3g}$", ylim=(0, None))
axes[0].set(ylabel="risk")
fig.legend(*axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=3)
show.figure(
    fig, "cutoffs", "Simulated risks lie on the limiting curves for cutoffs across the bulk."
)
ours = "our spike"
show.table(
    {
        "method": ["PCR"] * 4 + ["dPCR"] * 3,
        "cutoff": np.r_[cutoffs, cutoffs[1:]],
        **{
            heading: estimates(np.c_[runs[ours]["PCR"], runs[ours]["dPCR"][:, 1:]])
            for heading, runs in {f"{n:,} rows": small, f"{4 * n:,} rows": large}.items()
        },
        "limit": np.r_[theory["PCR"][0], theory["dPCR"][0, 1:]],
    }
)

# %% [markdown]
# Curves are limits and markers are simulations at the larger size. The table is for our spike. Read
# each panel from right to left: lowering the cutoff collects more signal and more noise. A
# correction magnifies both. It gives the largest gain to the lowest retained components, which hold
# the least signal.
#
# ## PCR at its best cutoff
#
# **Equation (69).** Let the cutoff run from 0, which is full rank, to infinity, which is rank 0.
# PCR's best limiting risk is positive:
#
# $$L_{\mathrm{PCR}} = \inf_{0 \le s \le \infty} R_{\mathrm{PCR}}(s) > 0. \tag{69}$$
#
# The reason is the atom at zero. No cutoff retains more than $A = 1 - \nu_0$, so the first term of
# (68) is at least $b^2\lambda\nu_0^2$.
#
# We can sharpen the paper's bound. The signal term of (68) has slope
# $-b^2\{2(\lambda - \tau)(1 - A) + \tau\} < 0$ in $A$, so it is least at full rank. Putting in (65),
#
# $$L_{\mathrm{PCR}} \ge b^2\{\lambda\nu_0^2 + \tau\nu_0(1 - \nu_0)\} = \frac{b^2\lambda\,\gamma(\gamma - 1)\tau^2}{\{\lambda + \tau(\gamma - 1)\}^2},$$
#
# with equality when there is no noise.


# %%
def best_pcr_limit(model, noise):
    """Equation (69). Outside the bulk, only rank 1 and rank 0 differ from its ends."""
    grid = np.r_[np.linspace(*model.edges, 41), np.inf]
    risks = [model.cutoff_risk(s, noise=noise) for s in grid]
    near = np.clip(np.argmin(risks) + np.array([-1, 1]), 0, 40)
    refined = minimize_scalar(
        lambda s: model.cutoff_risk(s * tau, noise=noise), bounds=grid[near] / tau
    )
    return min(refined.fun, *risks)


best_limits = np.array([best_pcr_limit(model, noise) for model in cases.values()])
check.at_most(
    "(69)",
    "For both spikes, $L_{\\mathrm{PCR}}$ is at least $b^2\\lambda\\nu_0^2$.",
    null_masses**2,
    best_limits,
    wrong={"the bound is $b^2\\lambda\\nu_0$, without the square": (null_masses, best_limits)},
)
noiseless = [best_pcr_limit(model, 0) for model in cases.values()]
check.exact(
    "(69)",
    "Without noise, minimising (68) over the cutoff gives the closed form above.",
    noiseless,
    gamma * (gamma - 1) * tau**2 / (np.array([spike, weak.spike]) + tau * (gamma - 1)) ** 2,
    wrong={"the bound $b^2\\lambda\\nu_0^2$ is attained": (noiseless, null_masses**2)},
)

# %% [markdown]
# **Equation (70)** asks for more: that a rank chosen *after* seeing the design does no better,
#
# $$\liminf_{n \to \infty}\,\inf_r \overline R_X(\text{PCR at rank } r) \ge L_{\mathrm{PCR}}. \tag{70}$$
#
# The paper leaves this open, and rightly does not deduce it from Theorem 5.4. That theorem
# fixes the cutoff first, and a minimum over a growing number of ranks could exploit chance dips.
# [Section 7](07_discussion.ipynb#the-limit-over-all-ranks) proves that it cannot, and that (70) holds with equality.
#
# Part of it needs no uniform convergence. The slope argument above works at every $n$, with the
# design's own mass at zero in place of $\nu_0$. So each design obeys the bound at all ranks at once,
# and (65) then gives (70) when there is no noise.

# %%
own_null = np.array([large[name]["null"] for name in cases])
own_bound = own_null**2 + tau / np.array([[spike], [weak.spike]]) * own_null * (1 - own_null)
best_rank = np.array([large[name]["best PCR"] for name in cases])
check.at_most(
    "(70)",
    "In every design, PCR's risk at its best rank is at least the noiseless bound at that design's own mass at zero.",
    own_bound,
    best_rank + 1e-11,  # a risk is found by subtraction from 1, and without noise this is a tie
    wrong={
        "every design's best risk is at least $L_{\\mathrm{PCR}}$ already": (
            best_limits[:, None],
            best_rank,
        )
    },
)
show.table(
    {
        "$\\lambda$": [spike, weak.spike],
        f"best rank, {n:,} rows": estimates(
            np.transpose([small[name]["best PCR"] for name in cases])
        ),
        f"best rank, {4 * n:,} rows": estimates(best_rank.T),
        "$L_{\\mathrm{PCR}}$": best_limits,
        "noiseless bound": noiseless,
        "$b^2\\lambda\\nu_0^2$": null_masses**2,
    }
)

# %% [markdown]
# With noise, the table is evidence for (70). The proof is Section 7's.
#
# ### When PCR wins
#
# Theorem 5.2 compares the two methods at rank 1 only. With $L_{\mathrm{PCR}}$ we can let PCR choose
# its cutoff, and the verdict can change. When $\gamma$ is small, the sample spans so much of the
# space that collecting the bulk's signal is worth more than rescaling the top component. Noise
# makes the bulk dearer, and so favours dPCR.
# [Section 7](07_discussion.ipynb#when-one-corrected-component-beats-every-rank) finds the exact
# boundary without noise.

# %% tags=["hide-input"]
aspect_ratios = [1.5, 2, 4, 8, 32]
matched = [SpikedLimit(2 * ratio, ratio) for ratio in aspect_ratios]
show.text(f"Limiting risks when the spike is twice the floor, with $\\sigma = {noise:g}$:")
show.table(
    {
        "$\\gamma$": aspect_ratios,
        "PCR, rank 1": [model.rank_one_risk() for model in matched],
        "PCR, best cutoff": [best_pcr_limit(model, noise) for model in matched],
        "dPCR, rank 1, $a$": [model.rank_one_risk(model.floor) for model in matched],
        "dPCR, rank 1, $a_0^\\star$": [
            model.rank_one_risk(model.optimal_correction) for model in matched
        ],
    }
)

# %% [markdown]
# ## What a gain of one costs
#
# **Equations (71) to (73).** PCR projects, and so uses a gain of 1. Suppose that its projector
# holds the mass $0 < A < 1$, and that we could multiply the fit by any $c$. The signal risk is (54)
# with $A$ for $\chi$. Writing $D = A\{\tau + (\lambda - \tau)A\}$, it is
# $b^2(Dc^2 - 2\lambda Ac + \lambda)$, which is lowest at $c = \lambda A/D$. Its value there, and its
# rise from there to $c = 1$, are
#
# $$R_{\text{opt-scale}} = b^2\,\frac{\lambda\tau(1 - A)}{\tau + (\lambda - \tau)A}, \tag{71}$$
#
# $$R_{\text{unit-excess}} = b^2\,\frac{A(\lambda - \tau)^2(1 - A)^2}{\tau + (\lambda - \tau)A}. \tag{72}$$
#
# Together they make up the signal term of (68):
#
# $$R_{\text{signal}} = R_{\text{opt-scale}} + R_{\text{unit-excess}}. \tag{73}$$
#
# The first is the price of a poor *direction*, and the second is the price of the wrong *length*.
# The second is always positive, so at no cutoff that retains any signal is PCR's
# length right. At $A = \chi$, (71) is (57). With several components, dPCR gives each its own gain,
# so (71) is then a benchmark and not the risk of a dPCR fit.

# %%
retained = np.array([limit.signal_integral(lambda x: 1, s) for s in cutoffs])
direction = tau * (1 - retained) / (tau + (spike - tau) * retained)  # (71)
length = (
    retained
    * (1 - tau / spike) ** 2
    * (1 - retained) ** 2
    * spike
    / (tau + (spike - tau) * retained)
)  # (72)
signal_risk = np.array([limit.cutoff_risk(s) for s in cutoffs])
searched = [
    minimize_scalar(lambda c, A=A: (c * A - 1) ** 2 + tau / spike * c**2 * (A - A**2)).fun
    for A in retained
]
check.exact(
    "(71)–(73)",
    "At four cutoffs, a search over the gain finds (71), and adding (72) gives the signal term of (68).",
    [direction, direction + length],
    [searched, signal_risk],
    wrong={
        "$1 - A$ is not squared in (72)": (direction + length / (1 - retained), signal_risk),
    },
)
show.table(
    {
        "cutoff": cutoffs,
        "retained mass $A$": retained,
        "direction (71)": direction,
        "length (72)": length,
        "signal risk (73)": signal_risk,
    }
)

# %% [markdown]
# On a sharp floor $\tau/\lambda$ vanishes, and (71) with it. All of PCR's error is then in the
# length, which is why one subtraction can remove it.
#
# ## Limits
#
# - There is one spike, the tail is flat and Gaussian, and the signal lies wholly in the spike. The
#   neat answer (62) depends on all of that.
# - The best correction needs $\lambda$, which is unknown. [Section 7](07_discussion.ipynb#the-harmonic-correction)
#   estimates it from the spectrum.
# - These are limits. Near the transition they are approached slowly, as the first figure shows.
#   [Section 6](06_simulations.ipynb) compares them with samples of 100 rows.
# - Theorem 5.2's improvement is over PCR at rank 1. It is no guarantee against PCR at its best rank.
# - The Marchenko–Pastur law, and the convergence of the extreme eigenvalues to its edges, are
#   imported and not proved here. Nor do we prove that the bias is of order $1/n$, which the
#   statistical checks assume.
#
# ## Try it
#
# ```console
# $ dpcr run 05_fixed_aspect -p m 150 -p noise 0 --out nearly-square
# $ dpcr run 05_fixed_aspect -p spike 1.5 --out at-the-transition
# $ dpcr run 05_fixed_aspect -p m 5000 -p spike 50 --out sharper
# ```
#
# In the first, PCR at full rank beats every correction at rank 1. The second sits exactly on
# the transition, so Theorem 5.2 does not apply, but Theorem 5.4 still does. In the third, the best
# correction is within about 1% of the bulk's mean, and it removes most of PCR's risk.

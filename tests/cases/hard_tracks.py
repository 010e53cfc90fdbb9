"""Tracks that strain Aether's model or lie outside it. Each takes a random generator and gives a Case."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from tests.cases import tracks
from tests.cases.tracks import Case, bowl, screened, spiral, wells


@dataclass
class Disturbed(Case):
    """With a further force, which is part of neither the field nor the pair law."""

    further: Callable | None = None

    def force(self, x, v, t):
        return super().force(x, v, t) + self.further(x, v, t)


@dataclass
class Probed(Case):
    """Its pair law is judged at the distances of near neighbours in a few frames, where it is not zero."""

    def pair_probes(self, count=2000):
        frames = self.x.reshape(-1, *self.x.shape[2:])
        frames = frames[:: 1 + frames.size * frames.shape[1] // 10_000_000]
        distances = np.sort(np.linalg.norm(self.offsets(frames), axis=-1))[..., 1:4].ravel()
        distances = np.random.default_rng(0).choice(distances[self.pair(distances) != 0], count)
        distances = distances[distances > np.quantile(distances, 0.01)]
        return distances, self.pair(distances)


def start(case, rng, shape, frames, noise, spread=1.0, speed=0.8, **more):
    x, v = rng.normal(0, spread, shape), rng.normal(0, speed, shape) * (case.order - 1)
    return case.run(rng, x, v, frames, noise, **{"substeps": 4} | more)


def landscape(rng, count=5, width=0.5, depth=2.5, dims=2):
    force = wells(rng, count, 1.5, width, depth, dims)
    return lambda x, v, t: force(x) + bowl(x, 0.3)


def wall(x, stiffness):
    return -stiffness * np.sign(x) * np.maximum(np.abs(x) - 1.5, 0)


# ---- Hard fields ----


def rough(rng):
    case = Case(1, 0.004, landscape(rng, 60, 0.18, 0.8), diffusion=1.0)
    return start(case, rng, (60, 1, 2), 2000, 0.2)


def rough_table(rng):
    return start(Case(2, 0.04, landscape(rng, 60, 0.2, 0.1)), rng, (200, 1, 2), 200, 0.03)


def walls(rng):
    return start(Case(1, 0.002, lambda x, v, t: wall(x, 80), diffusion=1.0), rng, (30, 1, 2), 2000, 0.2, 0.6)


def billiard(rng):
    case = Case(2, 0.05, lambda x, v, t: wall(x, 300) + [0, -0.3])
    return start(case, rng, (80, 1, 2), 250, 0.03, 0.4, 1.2, substeps=20)


def cube(rng):
    return start(Case(1, 0.01, landscape(rng, 6, 0.7, dims=3), diffusion=0.7), rng, (50, 1, 3), 1500, 0.3)


def cube_flight(rng):
    case = Case(2, 0.05, landscape(rng, 8, 0.8, 0.6, 3), lambda r: -4 * r * np.exp(-((r / 0.6) ** 2)))
    return start(case, rng, (40, 6, 3), 150, 0.05)


def channel(rng):
    """Beads on a line, over a tilted washboard."""
    case = Case(1, 0.005, lambda x, v, t: 1.5 + 4 * np.sin(2 * np.pi * x / 1.5), diffusion=0.5, box=6.0)
    return start(case, rng, (20, 1, 1), 2000, 0.2)


def turbulence(rng):
    """Tracers in many small eddies."""
    force = wells(rng, 50, 2.0, 0.3, 0.2)
    case = Case(1, 0.03, lambda x, v, t: (force(x) - 0.1 * x)[..., ::-1] * [1, -1], diffusion=1e-4)
    return start(case, rng, (10, 40, 2), 100, 0.05)


def heavy_drag(rng):
    """The velocity is forgotten in about a frame."""
    force = landscape(rng)
    case = Case(2, 0.05, lambda x, v, t: 4 * force(x, v, t) - 20 * v, diffusion=40.0)
    return start(case, rng, (40, 1, 2), 1000, 0.03, substeps=20)


def sliding(rng):
    """Pucks under dry friction, in a bowl."""
    case = Case(2, 0.05, lambda x, v, t: -x - 0.08 * v / np.sqrt((v**2).sum(-1, keepdims=True) + 1e-4))
    return start(case, rng, (80, 1, 2), 150, 0.03, 1.5)


def exact_trap(rng):
    return start(Case(2, 0.05, lambda x, v, t: -x * [1, 2]), rng, (20, 3, 2), 100, 0)


def orbits(rng):
    """Noisy ellipses about one fixed mass."""
    case = Case(2, 0.1, lambda x, v, t: -x / (x**2).sum(-1, keepdims=True) ** 1.5)
    radii, angles = rng.uniform(1, 4, (60, 1, 1)), rng.uniform(0, 6.3, (60, 1))
    x = radii * np.stack([np.cos(angles), np.sin(angles)], -1)
    speeds = rng.uniform(0.8, 1.15, (60, 1, 1)) / radii**1.5
    return case.run(rng, x, x[..., ::-1] * [-1, 1] * speeds, 300, 0.05)


def sediment(rng):
    """Beads that only sink."""
    case = Case(1, 0.05, lambda x, v, t: 0 * x + [0, 0, -0.4], diffusion=0.1)
    return start(case, rng, (4, 40, 3), 100, 0.3, 8)


def polydisperse(rng):
    """The smaller a bead, the faster it drifts and diffuses."""
    mobilities = np.exp(rng.normal(0, 0.4, (50, 1)))
    mobilities /= mobilities.mean()
    case = Case(1, 0.01, landscape(rng), diffusion=0.7 * mobilities[..., None], gains=mobilities)
    return start(case, rng, (50, 1, 2), 2000, 0.2)


# ---- Hard pair laws ----


def springs(rng):
    case = Case(2, 0.05, landscape(rng, 4, 0.8, 0.8), lambda r: 0.4 * (r - 1))
    return start(case, rng, (40, 5, 2), 150, 0.1)


def crowd(rng, count=1000):
    """Charged grains, each of which feels all the others."""
    case = Probed(2, 0.05, lambda x, v, t: -x * [1, 1.2] - 0.1 * v, lambda r: -10 / count * r / (r**2 + 0.01))
    return case.run(rng, spiral(rng, 1, count, 3), rng.normal(0, 0.5, (1, count, 2)), 30, 0.01, substeps=2)


def small_crowd(rng):
    return crowd(rng, 300)


def discs(rng):
    """Discs that collide for about two frames."""
    case = Probed(2, 0.02, lambda x, v, t: -0.5 * x, lambda r: -3000 * np.maximum(0.5 - r, 0))
    return case.run(rng, spiral(rng, 10, 12, 1.8), rng.normal(0, 1, (10, 12, 2)), 300, 0.01, substeps=20)


def gas(rng):
    """Discs in a periodic box, with a smooth, steep core."""
    case = Probed(2, 0.03, lambda x, v, t: 0 * x, lambda r: -24 * (2 / r**13 - 1 / r**7) * (r < 2 ** (1 / 6)), box=12.0)
    grid = np.stack(np.meshgrid(*[np.arange(6.0) * 2] * 2), -1).reshape(1, 36, 2)
    return case.run(rng, grid, rng.normal(0, 1.2, grid.shape), 800, 0.01, substeps=12)


def sticky(rng):
    """Beads that attract each other, and clump."""
    case = Case(1, 0.004, lambda x, v, t: -0.5 * x, lambda r: 25 * (r - 0.6) * np.exp(-((r / 0.8) ** 2)), diffusion=0.3)
    return start(case, rng, (6, 10, 2), 1000, 0.2, 1.5)


# ---- Forces outside the model ----


def flock(rng, rate=0.15):
    def alignment(x, v, t):
        weights = np.exp(-((x[:, None] - x[:, :, None]) ** 2).sum(-1))
        return rate * (weights[..., None] * (v[:, None] - v[:, :, None])).sum(-2)

    def cruising(x, v, t):
        return bowl(x, 0.05) + v * (1 - (v**2).sum(-1, keepdims=True))

    return start(Disturbed(2, 0.1, cruising, diffusion=0.1, further=alignment), rng, (8, 15, 2), 300, 0.05)


def tight_flock(rng):
    return flock(rng, 0.8)


def propelled(rng):
    """Beads that swim, each on a course that wanders."""
    courses = np.cumsum(rng.normal(0, 0.15, (1002, 40, 1)), axis=0) + rng.uniform(0, 6.3, (40, 1))

    def swimming(x, v, t):
        course = courses[int(t / 0.02)]
        return 1.5 * np.stack([np.cos(course), np.sin(course)], -1)

    return start(Disturbed(1, 0.02, landscape(rng), diffusion=0.1, further=swimming), rng, (40, 1, 2), 1000, 0.1)


def switched(rng):
    force = landscape(rng, 5, 0.7, 0.6)
    case = Case(2, 0.05, lambda x, v, t: force(x, v, t) + (np.asarray(t) > 4)[..., None] * [0.6, 0])
    return start(case, rng, (60, 2, 2), 150, 0.05)


def stiffening(rng):
    case = Case(1, 0.01, lambda x, v, t: -x * (2 + 0.5 * np.asarray(t))[..., None], diffusion=0.5)
    return start(case, rng, (30, 1, 2), 1500, 0.2, 0.5)


# ---- Faults of the recording ----


def edited(make, edit):
    def make_edited(rng):
        case = make(rng)
        return replace(case, seen=edit(case.seen, rng, np.sqrt(np.nanmean(np.diff(case.x, axis=1) ** 2))))

    return make_edited


def lose_a_third(seen, rng, step):
    return np.where(rng.random(seen.shape[:-1])[..., None] < 1 / 3, np.nan, seen)


def round_to_pixels(seen, rng, step):
    return np.round(seen / step) * step


def shake_camera(seen, rng, step):
    return seen + rng.normal(0, 0.3 * step, (*seen.shape[:2], 1, seen.shape[3]))


def smooth(seen, rng, step):
    padded = np.concatenate([seen[:, :1], seen, seen[:, -1:]], axis=1)
    return (padded[:, :-2] + padded[:, 1:-1] + padded[:, 2:]) / 3


def blur_some(seen, rng, step):
    sizes = np.exp(rng.normal(0, 1, (seen.shape[0], 1, seen.shape[2], 1)))
    return seen + 0.15 * step * sizes * rng.normal(size=seen.shape)


def blur_one_axis(seen, rng, step):
    return seen + rng.normal(0, step, seen.shape) * [0, 0.8]


def stick_some(seen, rng, step):
    """One object in five is a speck on the glass."""
    stuck = rng.random((seen.shape[0], 1, seen.shape[2], 1)) < 0.2
    return np.where(stuck, seen[:, :1] + rng.normal(0, 0.2 * step, seen.shape), seen)


def drift_stage(seen, rng, step):
    return seen + np.cumsum(rng.normal(0, 0.2 * step, (*seen.shape[:2], 1, seen.shape[3])), axis=1)


def few_rows(rng):
    return start(Case(1, 0.02, landscape(rng, 3, 0.8), diffusion=1.0), rng, (4, 1, 2), 400, 0.2)


def slow_camera(rng):
    """A trapped bead that relaxes within a frame."""
    case = Case(1, 0.01, lambda x, v, t: -x * [80, 120], diffusion=1.0)
    return start(case, rng, (1, 1, 2), 20_000, 0.1, 0.1, substeps=8)


def odd_units(rng):
    """The dust in metres and seconds, were it nanometres wide, picoseconds quick and far from the origin."""
    case, length, time, origin = tracks.dust(rng), 1e-9, 1e-12, 1e-7
    return replace(
        case,
        dt=case.dt * time,
        field=lambda x, v, t: case.field((x - origin) / length, v * time / length, t) * length / time**2,
        pair=lambda r: case.pair(r / length) * length / time**2,
        x=case.x * length + origin,
        v=case.v * length / time,
        seen=case.seen * length + origin,
    )


def sparse_colloids(rng):
    case = Case(1, 0.01, landscape(rng, 4, 0.8), screened(2.0, 0.5), diffusion=0.5)
    return case.run(rng, spiral(rng, 8, 6, 2), np.zeros((8, 6, 2)), 1000, 0.3, substeps=6)


SYSTEMS = [
    *(rough, rough_table, walls, billiard, cube, cube_flight, channel, turbulence, heavy_drag, sliding, exact_trap),
    *(orbits, sediment, polydisperse),
    *(springs, crowd, small_crowd, discs, gas, sticky, sparse_colloids),
    *(flock, tight_flock, propelled, switched, stiffening, few_rows, slow_camera, odd_units),
]
FAULTS = [lose_a_third, round_to_pixels, shake_camera, smooth, blur_some, blur_one_axis, stick_some, drift_stage]
CASES = {system.__name__: system for system in SYSTEMS} | {
    f"{system.__name__}-{fault.__name__}": edited(system, fault)
    for system in (tracks.landscape, tracks.colloids, tracks.dust, tracks.pucks)
    for fault in FAULTS
}

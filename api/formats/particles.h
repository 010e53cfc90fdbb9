// Trajectories from simulations, as tables with a row for each atom in each frame: LAMMPS's text dumps, and plain and
// extended XYZ.
#pragma once

#include "api/formats/table/grid.h"

typedef struct {
    Grid grid;
    Buffer records, lines; // what the grid points into
} Particles;

bool is_particle_file(Bytes text);

// Sets "frames" in `facts`, and "box" and "box_problem" where they apply. Free the particles after a failure too.
bool particles_read(Bytes text, Particles *particles, json_t *facts, Error *error);
void particles_free(Particles *particles);

#include "api/formats/particles/frames.h"

bool is_particle_file(Bytes text) {
    return is_lammps_dump(&(Lines){.rest = text}) || is_xyz(&(Lines){.rest = text});
}

bool particles_read(Bytes text, Particles *particles, json_t *facts, Error *error) {
    *particles = (Particles){0};
    Frames frames = {.particles = particles};
    Lines lines = {.rest = text};
    bool read =
        is_lammps_dump(&(Lines){.rest = text}) ? lammps_read(&lines, &frames, error) : xyz_read(&lines, &frames, error);
    return read && frames_finish(&frames, facts, error);
}

void particles_free(Particles *particles) {
    grid_free(&particles->grid);
    buffer_free(&particles->records);
    buffer_free(&particles->lines);
}

// Cars at a crossroads, in metres and seconds. They keep right, slow down for the junction, go straight on or turn, and
// follow the car ahead by the intelligent driver model (Treiber, Hennecke and Helbing, 2000).
#include "core/aether/tracks/vectors.h"
#include "core/simulate/worlds.h"

enum { DIMS = 2, ROADS = 4, STEPS_PER_FRAME = 4, SETTLING_STEPS = 300 };
static const double APPROACH = 45, HALF_WIDTH = 9, LANE = 2; // a road's length; the junction's size; a lane's offset
static const double CRUISE = 9, CRUISE_SPREAD = 2, CROSSING_SPEED = 3, BRAKING_DISTANCE = 25;
static const double ACCELERATION = 1.5, BRAKING = 2, HARDEST_BRAKING = 8, HEADWAY = 1.2, STANDING_GAP = 6;
static const double IMPULSE = 0.2, IMPULSE_SECONDS = 3; // a driver's random acceleration, and how long it lasts
static const double ARRIVAL_RATE = 0.4, CLEAR_ENTRY = 20, SAME_COURSE = 0.5, SETTLING_SECONDS = 0.1;

static double turn_radius(int turn) {
    return HALF_WIDTH + turn * LANE;
}

static double crossing_length(int turn) {
    return turn ? M_PI / 2 * turn_radius(turn) : 2 * HALF_WIDTH;
}

// Sets the position and the velocity from the distance travelled, and returns the heading.
static double place(Particle *particle) {
    int turn = particle->car.turn;
    double past_line = particle->car.travelled - APPROACH;
    double on_arc = turn ? fmin(fmax(past_line, 0), crossing_length(turn)) : 0;
    double radius = turn_radius(turn), angle = turn * on_arc / radius, straight = past_line - on_arc;
    double x = -HALF_WIDTH + radius * sin(fabs(angle)) + straight * cos(angle);
    double y = -LANE + turn * radius * (1 - cos(angle)) + straight * sin(angle);
    double road = M_PI / 2 * particle->car.road;
    particle->position[0] = x * cos(road) - y * sin(road);
    particle->position[1] = x * sin(road) + y * cos(road);
    particle->velocity[0] = particle->car.speed * cos(road + angle);
    particle->velocity[1] = particle->car.speed * sin(road + angle);
    return road + angle;
}

static double wanted_speed(const Particle *particle) {
    double to_line = APPROACH - particle->car.travelled;
    if (to_line < -crossing_length(particle->car.turn) / 2)
        return particle->car.cruise;
    return CROSSING_SPEED + (particle->car.cruise - CROSSING_SPEED) * fmin(fmax(to_line, 0) / BRAKING_DISTANCE, 1);
}

// (wanted gap / gap)² to the car ahead that presses most. Cars that cross are ignored, so nobody waits for ever.
static double crowding(const World *world, const Particle *own, double heading) {
    const double ahead[DIMS] = {cos(heading), sin(heading)};
    double most = 0, speed = own->car.speed;
    for (const Particle *other = world->particles; other < world->particles + world->count; other++) {
        const double offset[DIMS] = {other->position[0] - own->position[0], other->position[1] - own->position[1]};
        double gap = vector_dot(offset, ahead, DIMS), aside = offset[1] * ahead[0] - offset[0] * ahead[1];
        double onward = vector_dot(other->velocity, ahead, DIMS);
        if (gap <= 0 || fabs(aside) > LANE || onward < SAME_COURSE * other->car.speed)
            continue;
        double wanted =
            STANDING_GAP + fmax(speed * HEADWAY + speed * (speed - onward) / (2 * sqrt(ACCELERATION * BRAKING)), 0);
        most = fmax(most, wanted * wanted / (gap * gap));
    }
    return most;
}

static void drive(World *world, Particle *particle, double seconds) {
    double heading = place(particle), fading = seconds / IMPULSE_SECONDS;
    particle->car.impulse +=
        IMPULSE * sqrt(2 * fading) * random_normal(&world->random) - fading * particle->car.impulse;
    double push =
        ACCELERATION * (1 - pow(particle->car.speed / wanted_speed(particle), 4) - crowding(world, particle, heading));
    double before = particle->car.speed;
    particle->car.speed = fmax(before + seconds * (fmax(push, -HARDEST_BRAKING) + particle->car.impulse), 0);
    particle->car.travelled += seconds * (before + particle->car.speed) / 2;
    place(particle);
}

static void admit(World *world) {
    Particle arrival = {.id = world->arrivals};
    arrival.car.road = (int)random_below(&world->random, ROADS);
    arrival.car.turn = (int)random_below(&world->random, 3) - 1;
    arrival.car.speed = arrival.car.cruise = CRUISE + random_uniform(&world->random, -CRUISE_SPREAD, CRUISE_SPREAD);
    for (const Particle *other = world->particles; other < world->particles + world->count; other++)
        if (other->car.road == arrival.car.road && other->car.travelled < CLEAR_ENTRY)
            return;
    place(&arrival);
    world->particles[world->count++] = arrival;
    world->arrivals++;
}

static void advance(World *world, double seconds) {
    for (size_t index = 0; index < world->count; index++)
        drive(world, &world->particles[index], seconds);
    size_t staying = 0;
    for (size_t index = 0; index < world->count; index++)
        if (world->particles[index].car.travelled < 2 * APPROACH + crossing_length(world->particles[index].car.turn))
            world->particles[staying++] = world->particles[index];
    world->count = staying;
    if (world->count < world->simulation->objects &&
        (world->count == 0 || random_uniform(&world->random, 0, 1) < ARRIVAL_RATE * seconds))
        admit(world);
}

static void start(World *world) {
    world->count = 0;
    world->arrivals = 0;
    for (int step = 0; step < SETTLING_STEPS; step++)
        advance(world, SETTLING_SECONDS);
}

const WorldRules JUNCTION_RULES = {.start = start, .advance = advance, .steps_per_frame = STEPS_PER_FRAME};

#pragma once

#define FIELDWORK_VERSION "0.1.0"

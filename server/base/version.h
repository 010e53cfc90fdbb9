#pragma once

#define FIELDWORK_VERSION "0.2.0"

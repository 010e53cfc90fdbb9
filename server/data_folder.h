// The data folder: making it, locking it, and the token files in it.
#pragma once

#include "server/state/config.h"
#include "server/store/users.h"

typedef struct {
    int lock_fd;
    Store *store;
} DataFolder;

// Fails if another process has it open. Close it whether or not this succeeds.
bool data_folder_open(DataFolder *folder, const Config *config, Error *error);
void data_folder_close(DataFolder *folder);

// Gives a user a new token, and saves it as NAME.token in the folder.
bool data_folder_issue_token(Db *db, const Config *config, const User *user, char token[TOKEN_SIZE], Error *error);

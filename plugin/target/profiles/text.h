/*
 * This module turns a profile into text and back. docs/contributing/driver.md describes the format:
 * a line for each field, with its name and its numbers, and a last line with a checksum of all.
 */
#ifndef TD_PROFILE_TEXT_H
#define TD_PROFILE_TEXT_H

#include "target/records/profile.h"

#include <stdio.h>

#define TD_LONGEST_PROFILE_TEXT 16384

void td_profile_print(const struct td_profile *profile, FILE *file);
/*
 * Reads the first profile in the text, and returns what follows it. It returns NULL if there is
 * none, or if that one is damaged or in another format.
 */
const char *td_profile_parse(const char *text, struct td_profile *profile);

#endif

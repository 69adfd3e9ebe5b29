// Which of a directive's items each of its maps came from.
#ifndef LIGHTER_FRONT_GCC_DEBUG_PAIRING_H
#define LIGHTER_FRONT_GCC_DEBUG_PAIRING_H

#include "front/gcc/debug/subjects.h"

// Sets the item of each subject for which it is certain.
void lt_pair_items(lt_scene *scene);

#endif

/* What differs from one build to the next. A test may ask for other values. */
#include "records.h"

unsigned seed(void)
{
    return setting("STANDIN_SEED", SEED);
}

unsigned architecture(void)
{
    return setting("STANDIN_ARCHITECTURE", ARCHITECTURE);
}

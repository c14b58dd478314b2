// The same, optimised.
#include "buffers.cpp" // NOLINT(bugprone-suspicious-include)

// The same, optimised: no operator[] or operator-> of the library is left to call.
#include "holders.cpp" // NOLINT(bugprone-suspicious-include)

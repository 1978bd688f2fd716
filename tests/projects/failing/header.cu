// The host's preprocessor refuses line 2.
#include "absent.h"

// The host's preprocessor refuses line 2.
#error this is not supported

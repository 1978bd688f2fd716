// With -Werror=sign-compare, only the host's compiler refuses line 2.
bool is_less(int left, unsigned right) { return left < right; }

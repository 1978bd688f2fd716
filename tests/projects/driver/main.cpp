#include <cstdio>

int start();

int main() { std::printf("cuInit %d\n", start()); }

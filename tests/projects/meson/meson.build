project('small', 'cpp', 'cuda')
executable('main', '../kernel/small.cu', dependencies: dependency('cuda', modules: ['curand']))
executable('random', '../cmake/main.cpp', dependencies: dependency('cuda', modules: ['curand']))

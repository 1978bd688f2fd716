project('small', 'cpp', 'cuda')
executable('main', '../kernel/small.cu', dependencies: dependency('cuda', modules: ['curand']))

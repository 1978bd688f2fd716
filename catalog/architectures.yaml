# The GPU architectures that nvcc compiles for, by the first release with that set.
# `a` and `f` list those that also exist with that suffix.
eras:
  - since: "9.2"
    targets: [30, 35, 37, 50, 52, 53, 60, 61, 62, 70, 72]
  - since: "10.0"
    targets: [30, 35, 37, 50, 52, 53, 60, 61, 62, 70, 72, 75]
  - since: "11.0"
    targets: [35, 37, 50, 52, 53, 60, 61, 62, 70, 72, 75, 80]
  - since: "11.1"
    targets: [35, 37, 50, 52, 53, 60, 61, 62, 70, 72, 75, 80, 86]
  - since: "11.4"
    targets: [35, 37, 50, 52, 53, 60, 61, 62, 70, 72, 75, 80, 86, 87]
  - since: "11.8"
    targets: [35, 37, 50, 52, 53, 60, 61, 62, 70, 72, 75, 80, 86, 87, 89, 90]
  - since: "12.0"
    targets: [50, 52, 53, 60, 61, 62, 70, 72, 75, 80, 86, 87, 89, 90]
    a: [90]
  - since: "12.8"
    targets: [50, 52, 53, 60, 61, 62, 70, 72, 75, 80, 86, 87, 89, 90, 100, 101, 120]
    a: [90, 100, 101, 120]
  - since: "12.9"
    targets: [50, 52, 53, 60, 61, 62, 70, 72, 75, 80, 86, 87, 89, 90, 100, 101, 103, 120, 121]
    a: [90, 100, 101, 103, 120, 121]
    f: [100, 101, 103, 120, 121]
  - since: "13.0"
    targets: [75, 80, 86, 87, 88, 89, 90, 100, 103, 110, 120, 121]
    a: [90, 100, 103, 110, 120, 121]
    f: [100, 103, 110, 120, 121]
  - since: "13.4"
    targets: [75, 80, 86, 87, 88, 89, 90, 100, 103, 107, 110, 120, 121]
    a: [90, 100, 103, 107, 110, 120, 121]
    f: [100, 103, 107, 110, 120, 121]

# PyTorch's extension builder stops at these, so `all` does not pass them to it.
unknown-to-pytorch: [30, 88, 101, 107]

# What PyTorch's names stand for.
names:
  kepler: 3.5+PTX
  kepler+tesla: "3.7"
  maxwell: 5.0 5.2+PTX
  maxwell+tegra: "5.3"
  pascal: 6.0 6.1+PTX
  volta: 7.0+PTX
  volta+tegra: "7.2"
  turing: 7.5+PTX
  ampere: 8.0 8.6+PTX
  ampere+tegra: "8.7"
  ada: 8.9+PTX
  hopper: 9.0+PTX
  blackwell: 10.0 10.3 12.0 12.1+PTX
  blackwell+tegra: "11.0"

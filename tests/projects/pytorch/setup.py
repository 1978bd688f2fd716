from setuptools import setup
from torch.utils.cpp_extension import BuildExtension, CUDAExtension

setup(
    name="twice",
    ext_modules=[CUDAExtension("twice", ["twice.cu"], libraries=["cublas"])],
    cmdclass={"build_ext": BuildExtension},
)

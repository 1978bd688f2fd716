import os

from setuptools import Extension, setup

cuda = os.environ["CUDA_PATH"]
setup(
    name="probe",
    version="1",
    ext_modules=[
        Extension(
            "probe",
            ["probe.c"],
            include_dirs=[f"{cuda}/include"],
            libraries=["cuda", "curand"],
        )
    ],
)

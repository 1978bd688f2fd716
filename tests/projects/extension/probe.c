// A Python module whose functions return the status of a call to the driver, and of one to cuRAND.
#include <Python.h>
#include <cuda.h>
#include <curand.h>

static PyObject *driver(PyObject *module, PyObject *arguments) {
    return PyLong_FromLong(cuInit(0));
}

static PyObject *library(PyObject *module, PyObject *arguments) {
    curandGenerator_t generator;
    return PyLong_FromLong(curandCreateGeneratorHost(&generator, CURAND_RNG_PSEUDO_DEFAULT));
}

static PyMethodDef functions[] = {
    {"driver", driver, METH_NOARGS},
    {"library", library, METH_NOARGS},
    {NULL},
};
static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "probe", NULL, -1, functions};

PyMODINIT_FUNC PyInit_probe(void) { return PyModule_Create(&definition); }

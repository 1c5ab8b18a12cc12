"""Tensors, nodes and graphs, and their form as a .tflite file."""

from kernelrig.tflite.graph import Array, Graph, Node, Quantisation, Tensor

__all__ = ["Array", "Graph", "Node", "Quantisation", "Tensor"]

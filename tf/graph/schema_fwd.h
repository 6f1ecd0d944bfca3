#pragma once

// The generated header is slow to compile, so only the files that read messages include it.
namespace tract::pb {
class AttrValue;
class GraphDef;
class NodeDef;
class TensorProto;
class TensorShapeProto;
}  // namespace tract::pb

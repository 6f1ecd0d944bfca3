tract_find_library(LEVELDB_LIBRARY leveldb)
tract_find_library(SNAPPY_LIBRARY snappy)
tract_find_library(ISAL_LIBRARY isal)

tract_library(tract_tf tract_check)
target_link_libraries(tract_tf PRIVATE tract_proto)
target_link_libraries(tract_tf PRIVATE ${LEVELDB_LIBRARY} ${SNAPPY_LIBRARY} ${ISAL_LIBRARY})
tract_embed(tract_tf export/op_signatures.txt kOpSignatures)
tract_embed(tract_tf live/run_tensorflow.py kTensorFlowScript)
tract_unite(tract_tf)
tract_precompile(tract_tf <google/protobuf/message.h> <google/protobuf/generated_message_util.h>
                 <google/protobuf/extension_set.h>)

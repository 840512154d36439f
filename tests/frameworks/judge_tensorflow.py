"""Builds each case's graph with TensorFlow and runs it there. See harness.py."""

import json

import numpy as np
import tensorflow as tf
from judging import judge_all

from conformance.cases import all_cases

# Old models have these, and TensorFlow still runs them in a graph that claims to be as old.
REMOVED_OPS = ("BatchNormWithGlobalNormalization",)

# No rewrites: each op is to be judged by its own kernel.
CONFIG = tf.compat.v1.ConfigProto(inter_op_parallelism_threads=1, intra_op_parallelism_threads=1)
CONFIG.graph_options.rewrite_options.disable_meta_optimizer = True
CONFIG.graph_options.optimizer_options.opt_level = tf.compat.v1.OptimizerOptions.L0


PROGRAMS = {case.prepare.key: case.prepare for case in all_cases() if case.framework == "tf"}


def judge(folder):
    case = json.loads((folder / "case.json").read_text())
    program, model = PROGRAMS[case["key"]], case["model"]
    with tf.Graph().as_default() as graph:
        if program.op in REMOVED_OPS:
            tf.import_graph_def(tf.compat.v1.GraphDef(versions={"producer": 6}))
        results = program.build(tf)
    definition = graph.as_graph_def()
    nodes = [*definition.node, *(n for f in definition.library.function for n in f.node_def)]
    assert any(node.op == program.op for node in nodes), f"the graph has no {program.op}"
    feeds = {f"{name}:0": array for name, array in np.load(folder / "inputs.npz").items()}
    with tf.compat.v1.Session(graph=graph, config=CONFIG) as session:
        session.run(graph.get_collection("initializers"))
        np.savez(folder / "outputs.npz", **session.run(results, feeds))
        if model.endswith(".meta"):
            saver = tf.compat.v1.train.Saver()
            saver.save(session, str(folder / "case"), write_meta_graph=False, write_state=False)
            definition = tf.compat.v1.MetaGraphDef(graph_def=graph.as_graph_def())
    (folder / model).write_bytes(definition.SerializeToString(deterministic=True))


if __name__ == "__main__":
    judge_all(judge)

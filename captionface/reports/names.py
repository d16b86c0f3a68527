"""What tables and charts call the systems that benchmarks compare."""

SYSTEMS = {
    "encoder": "Frozen encoder",
    "branch": "Encoder and branch",
    "none": "CaptionFace, no caption",
    "given": "CaptionFace, given caption",
    "wrong": "CaptionFace, wrong caption",
    "generated": "CaptionFace, generated caption",
    "constant": "Constant caption",
    "gptface": "GPTFace",
    "majority": "The commoner value",
    "labels": "The true labels",
    "estimator": "Attribute estimator",
    "mean-shape": "The mean shape",
    "keypoints": "Keypoint network",
    "masks": "Mask network",
    "expression": "Expression network",
    "svc": "SVC on the features",
    "head": "Small network on the features",
    "input": "The input",
    "deblur": "Deblurring network",
}

# YOLO11n with the dynamic fuzzy robust pyramid, on pairs under whole-image and in-box blur. Add --data PATH.
architecture: detector
dfrcp: true
paired: true
in_box_share: 0.5
batch: 8

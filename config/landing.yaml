# Least delay: a short deadline, few crops, and no whole-frame restoration. The second look alone recovers the tags.
/**:
  ros__parameters:
    max_delay: 0.04
    gate:
      method: never
    second_look:
      max_crops: 16
    # For a pad of several tags, list them as a bundle and name it:
    # map:
    #   file: tags.yaml
    #   landing_target: pad

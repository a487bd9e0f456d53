# The defaults. docs/viewing.md explains them.
/**/target_marker:
  ros__parameters:
    size: 0.25
    straight_line: false

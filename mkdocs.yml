# The site asks no other host for anything, so it has no web fonts and no repo_url.
site_name: vdsim_ros
site_dir: build/site
strict: true
use_directory_urls: false
hooks: [tools/site_links.py]

theme:
  name: material
  font: false
  features: [content.code.copy, navigation.footer, navigation.tabs, search.highlight, toc.integrate]
  palette:
    - {media: "(prefers-color-scheme: light)", scheme: default, primary: blue grey}
    - {media: "(prefers-color-scheme: dark)", scheme: slate, primary: blue grey}
extra: {generator: false}
extra_css: [site.css]

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc:
      permalink: true
      toc_depth: 3
      # The anchors that the plain files have on GitHub.
      slugify: !!python/object/apply:pymdownx.slugs.slugify {kwds: {case: lower}}

nav:
  - Start:
      - Overview: index.md
      - guides/installing.md
      - Tutorial: tutorial.md
  - Guides:
      - Scenes:
          - guides/scenes.md
          - guides/world.md
          - guides/crashes.md
          - guides/bring-your-world.md
          - guides/roads.md
          - guides/sensors.md
          - guides/lidar-and-camera.md
      - Cars:
          - guides/vehicles.md
          - guides/tires.md
          - guides/paths.md
          - guides/maneuvers.md
      - Control:
          - guides/controllers.md
          - guides/autoware.md
          - guides/nav2.md
          - guides/hardware-in-the-loop.md
      - Runs:
          - guides/running.md
          - guides/view.md
          - guides/stepping.md
          - guides/results.md
          - guides/testing.md
          - guides/campaigns.md
      - Robots and factories:
          - guides/amrs.md
          - guides/navigation.md
          - guides/factory.md
          - guides/arms.md
      - guides/from-vdsim.md
      - extending.md
  - Reference:
      - Scene keys:
          - reference/keys.md
          - reference/scene.md
          - reference/vehicles.md
          - reference/tires.md
          - reference/driving.md
          - reference/robots.md
          - reference/sensors.md
          - reference/ros.md
          - reference/world.md
          - reference/factory.md
          - reference/comms.md
          - reference/campaigns.md
          - reference/catalog.md
      - reference/python.md
      - reference/commands.md
      - reference/topics.md
      - reference/services.md
      - reference/udp.md
      - reference/results.md
      - reference/glossary.md
  - Background:
      - vehicle-model.md
      - tire-model.md
      - validation.md
      - performance.md
      - limits.md
      - architecture.md
      - repository/CONTRIBUTING.md
      - repository/CHANGELOG.md

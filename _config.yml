title: Two transfer-learning papers, rerun
author: The tlcore developers
copyright: "2027"
only_build_toc_files: true
execute:
  execute_notebooks: "off" # `tlcore book` has run them through papermill
bibtex_bibfiles: [book/references.bib]
parse:
  myst_enable_extensions: [colon_fence, dollarmath]
html:
  home_page_in_navbar: true
launch_buttons: # set, with the repository, by `tlcore book --repository`
  binderhub_url: ""
  colab_url: ""
sphinx:
  extra_extensions: [sphinx.ext.autodoc, sphinx.ext.napoleon, sphinx-mathjax-offline]
  config:
    html_static_path: [book/_static]
    html_css_files: [tlcore.css]
    html_theme_options:
      use_download_button: true
      navigation_with_keys: false
    myst_heading_anchors: 2
    nb_render_markdown_format: myst
    autodoc_typehints: none
    autodoc_preserve_defaults: true
    napoleon_use_ivar: true
    bibtex_default_style: plain
    pygments_style: default

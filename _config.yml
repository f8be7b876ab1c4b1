title: Two transfer-learning papers, rerun
author: The tlcore developers
copyright: "2027"
only_build_toc_files: true
execute:
  execute_notebooks: "off" # `tlcore book` has run them through papermill
bibtex_bibfiles: [book/references.bib]
parse:
  myst_enable_extensions: [colon_fence, dollarmath]
sphinx:
  config:
    # Named in full to leave out sphinx_thebe, which is unused and declares its script twice.
    extensions:
      - jupyter_book
      - myst_nb
      - sphinx.ext.autodoc
      - sphinx.ext.napoleon
      - sphinx.ext.viewcode
      - sphinx-mathjax-offline
      - sphinx_book_theme
      - sphinx_comments
      - sphinx_copybutton
      - sphinx_design
      - sphinx_external_toc
      - sphinx_togglebutton
      - sphinxcontrib.bibtex
      - tlcore.report.reference
    html_context:
      default_mode: auto
    html_static_path: [book/_static]
    html_css_files: [tlcore.css]
    html_js_files: [tlcore.js]
    html_theme_options:
      secondary_sidebar_items: [] # the tables need the width
      home_page_in_toc: true
      use_download_button: true
      navigation_with_keys: false
    myst_heading_anchors: 3
    nb_render_markdown_format: myst
    autodoc_typehints: none
    autodoc_preserve_defaults: true
    napoleon_use_ivar: true
    napoleon_use_param: false
    strip_signature_backslash: true # keeps the underscore that ends a fitted attribute's name
    copybutton_prompt_text: ">>> |\\.\\.\\. " # so that a copied example runs
    copybutton_prompt_is_regexp: true
    default_role: code
    bibtex_default_style: plain

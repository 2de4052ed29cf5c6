"""A model or a network behind a page and a JSON API. It needs the extra named `serve`."""

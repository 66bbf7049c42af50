"""Downloads a study's works from the OpenAlex API, into a directory that the OpenAlex reader takes as a snapshot."""

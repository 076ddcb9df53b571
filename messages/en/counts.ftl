### Counted nouns, which other messages take as variables.

count_nodes =
    { $count ->
        [one] 1 node
       *[other] { $count } nodes
    }

count_gpu_nodes =
    { $count ->
        [one] 1 GPU node
       *[other] { $count } GPU nodes
    }

count_gpu_pods =
    { $count ->
        [one] 1 GPU pod
       *[other] { $count } GPU pods
    }

count_images =
    { $count ->
        [one] 1 image
       *[other] { $count } images
    }

count_packages =
    { $count ->
        [one] 1 package
       *[other] { $count } packages
    }

count_files =
    { $count ->
        [one] 1 file
       *[other] { $count } files
    }

count_objects =
    { $count ->
        [one] 1 object
       *[other] { $count } objects
    }

count_parts =
    { $count ->
        [one] 1 part
       *[other] { $count } parts
    }

count_blocking_findings =
    { $count ->
        [one] 1 blocking finding
       *[other] { $count } blocking findings
    }

count_samples =
    { $count ->
        [one] 1 sample
       *[other] { $count } samples
    }

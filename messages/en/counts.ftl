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

count_gpus =
    { $count ->
        [one] 1 GPU
       *[other] { $count } GPUs
    }

count_pods =
    { $count ->
        [one] 1 pod
       *[other] { $count } pods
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

count_blobs =
    { $count ->
        [one] 1 blob
       *[other] { $count } blobs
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

count_kernels =
    { $count ->
        [one] 1 kernel
       *[other] { $count } kernels
    }

count_parts =
    { $count ->
        [one] 1 part
       *[other] { $count } parts
    }

count_findings =
    { $count ->
        [one] 1 finding
       *[other] { $count } findings
    }

count_blocking_findings =
    { $count ->
        [one] 1 blocking finding
       *[other] { $count } blocking findings
    }

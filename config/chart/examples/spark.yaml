# For annotated Services, such as Spark drivers', in the namespace spark.
namespaces: [spark]
eventing: {enabled: true}
services: {enabled: true}

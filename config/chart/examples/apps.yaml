# For an app platform whose pods run in the namespace apps.
namespaces: [apps]

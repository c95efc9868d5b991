from django.db import migrations

HANDLER = "environment.resource_handler"
SHIPPED = [
    (
        "MAP-aws2tfrm",
        "AWS-to-Terraform Variable Map",
        "Credentials from the environment's AWS resource handler, and the environment's region.",
        {
            "AWS_ACCESS_KEY_ID": f"{HANDLER}.awshandler.serviceaccount",
            "AWS_SECRET_ACCESS_KEY": f"{HANDLER}.awshandler.servicepasswd",
            "AWS_ENDPOINT_URL": f"{HANDLER}.awshandler.endpoint_url",
            "AWS_REGION": "environment.aws_region",
            "AWS_DEFAULT_REGION": "environment.aws_region",
        },
    ),
    (
        "MAP-azr2tfrm",
        "Azure-to-Terraform Variable Map",
        "Credentials from the environment's Azure resource handler.",
        {
            "ARM_CLIENT_ID": f"{HANDLER}.azurearmhandler.client_id",
            "ARM_CLIENT_SECRET": f"{HANDLER}.azurearmhandler.secret",
            "ARM_TENANT_ID": f"{HANDLER}.azurearmhandler.azure_tenant_id",
            "ARM_SUBSCRIPTION_ID": f"{HANDLER}.azurearmhandler.serviceaccount",
        },
    ),
]


def add_shipped_maps(apps, schema_editor):
    for global_id, name, description, paths in SHIPPED:
        apps.get_model("variable_maps", "VariableMap").objects.create(
            global_id=global_id,
            name=name,
            description=description,
            map={key: "{{ " + path + " }}" for key, path in paths.items()},
        )


class Migration(migrations.Migration):
    dependencies = [("variable_maps", "0001_initial")]
    operations = [migrations.RunPython(add_shipped_maps, migrations.RunPython.noop)]

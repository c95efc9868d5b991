import common.fields
import variable_maps.checks
from django.db import migrations, models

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

    initial = True

    dependencies = [
    ]

    operations = [
        migrations.CreateModel(
            name='VariableMap',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('global_id', models.CharField(editable=False, max_length=20, unique=True, verbose_name='ID')),
                ('name', models.CharField(max_length=200, unique=True)),
                ('description', models.TextField(blank=True)),
                ('map', common.fields.EncryptedJSONField(blank=True, default=dict, validators=[variable_maps.checks.check_map])),
            ],
            options={
                'ordering': ['name'],
                'abstract': False,
            },
        ),
        migrations.RunPython(add_shipped_maps, migrations.RunPython.noop),
    ]

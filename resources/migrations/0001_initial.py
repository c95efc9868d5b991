import common.fields
import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):

    initial = True

    dependencies = [
        ('accounts', '0001_initial'),
        ('catalog', '0001_initial'),
        ('infrastructure', '0001_initial'),
    ]

    operations = [
        migrations.CreateModel(
            name='Resource',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('global_id', models.CharField(editable=False, max_length=20, unique=True, verbose_name='ID')),
                ('attributes', models.JSONField(default=dict)),
                ('secret_attributes', common.fields.EncryptedJSONField(null=True)),
                ('name', models.CharField(db_index=True, max_length=520)),
                ('lifecycle', models.CharField(choices=[('PENDING', 'Awaiting approval'), ('PROV', 'Provisioning'), ('PROVFAILED', 'Provisioning failed'), ('ACTIVE', 'Active'), ('DELETING', 'Deleting'), ('DELETEFAILED', 'Delete failed'), ('HISTORICAL', 'Historical')], default='PROV', max_length=20)),
                ('rate', models.DecimalField(decimal_places=2, default=0, max_digits=14)),
                ('created', models.DateTimeField(auto_now_add=True)),
                ('expires', models.DateTimeField(db_index=True, null=True)),
                ('warned_for', models.DateTimeField(null=True)),
                ('expired_for', models.DateTimeField(null=True)),
                ('is_protected', models.BooleanField(default=False)),
                ('has_drift', models.BooleanField(default=False)),
                ('blueprint', models.ForeignKey(null=True, on_delete=django.db.models.deletion.PROTECT, related_name='resources', to='catalog.serviceblueprint')),
                ('environment', models.ForeignKey(null=True, on_delete=django.db.models.deletion.PROTECT, related_name='resources', to='infrastructure.environment')),
                ('group', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='resources', to='accounts.group')),
                ('owner', models.ForeignKey(null=True, on_delete=django.db.models.deletion.PROTECT, related_name='resources', to='accounts.userprofile')),
                ('parent_resource', models.ForeignKey(null=True, on_delete=django.db.models.deletion.PROTECT, related_name='sub_resources', to='resources.resource')),
                ('resource_type', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='resources', to='catalog.resourcetype')),
                ('service_item', models.ForeignKey(null=True, on_delete=django.db.models.deletion.PROTECT, related_name='resources', to='catalog.serviceitem')),
            ],
            options={
                'ordering': ['-id'],
                'indexes': [models.Index(fields=['parent_resource', 'group', 'lifecycle', 'rate'], name='use_of_a_group')],
            },
        ),
        migrations.CreateModel(
            name='Server',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('global_id', models.CharField(editable=False, max_length=20, unique=True, verbose_name='ID')),
                ('hostname', models.TextField()),
                ('status', models.CharField(choices=[('ACTIVE', 'Active'), ('MISSING', 'Vanished'), ('HISTORICAL', 'Historical')], default='ACTIVE', max_length=10)),
                ('power_status', models.CharField(choices=[('POWERON', 'On'), ('POWEROFF', 'Off'), ('UNKNOWN', 'Unknown')], default='UNKNOWN', max_length=10)),
                ('cloud', models.CharField(choices=[('aws', 'Amazon Web Services'), ('azure', 'Azure')], max_length=10)),
                ('resource_handler_svr_id', models.TextField()),
                ('created_by_terraform', models.BooleanField(default=True)),
                ('address', models.TextField()),
                ('region', models.TextField(blank=True)),
                ('size', models.TextField(blank=True)),
                ('private_ip', models.TextField(blank=True)),
                ('public_ip', models.TextField(blank=True)),
                ('created', models.DateTimeField(auto_now_add=True)),
                ('last_synced', models.DateTimeField(null=True)),
                ('environment', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='servers', to='infrastructure.environment')),
                ('group', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='servers', to='accounts.group')),
                ('owner', models.ForeignKey(null=True, on_delete=django.db.models.deletion.PROTECT, related_name='servers', to='accounts.userprofile')),
                ('resource', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, to='resources.resource')),
                ('resource_handler', models.ForeignKey(null=True, on_delete=django.db.models.deletion.PROTECT, related_name='servers', to='infrastructure.resourcehandler')),
            ],
            options={
                'ordering': ['-id'],
            },
        ),
    ]

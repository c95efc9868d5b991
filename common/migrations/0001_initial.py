import common.append_only
import common.fields
import django.core.serializers.json
import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):

    initial = True

    dependencies = [
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name='SiteSettings',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('default_engine', models.CharField(blank=True, max_length=200, verbose_name='Terraform Version')),
                ('terraform_operations_enabled', models.BooleanField(default=True, help_text='When off, none can be added or ordered. What is deployed can still be deleted.', verbose_name='Enable the Terraform Operation build item')),
                ('has_made_admin', models.BooleanField(default=False, editable=False)),
                ('key_check', common.fields.EncryptedTextField(default='terrashelf', editable=False)),
            ],
        ),
        migrations.CreateModel(
            name='AuditEvent',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('time', models.DateTimeField(auto_now_add=True, db_index=True)),
                ('username', models.CharField(blank=True, max_length=150)),
                ('action', models.TextField()),
                ('subject_id', models.CharField(db_index=True, max_length=20)),
                ('subject_name', models.TextField()),
                ('before', models.JSONField(encoder=django.core.serializers.json.DjangoJSONEncoder, null=True)),
                ('after', models.JSONField(encoder=django.core.serializers.json.DjangoJSONEncoder, null=True)),
                ('user', models.ForeignKey(db_constraint=False, null=True, on_delete=django.db.models.deletion.DO_NOTHING, to=settings.AUTH_USER_MODEL)),
            ],
            options={
                'ordering': ['-id'],
                'constraints': [common.append_only.AppendOnly(name='audit_is_append_only')],
            },
        ),
    ]

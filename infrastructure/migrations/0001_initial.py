import common.fields
import django.core.validators
import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):

    initial = True

    dependencies = [
        ('accounts', '0001_initial'),
    ]

    operations = [
        migrations.CreateModel(
            name='Parameter',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('global_id', models.CharField(editable=False, max_length=20, unique=True, verbose_name='ID')),
                ('name', models.CharField(help_text='Maps refer to it as {{ name }}.', max_length=200, unique=True, validators=[django.core.validators.RegexValidator('^[A-Za-z][A-Za-z0-9_]*\\Z', 'Use letters, digits and underscores, starting with a letter.')])),
                ('label', models.CharField(blank=True, max_length=200)),
                ('description', models.TextField(blank=True, help_text='Shown under the field on the order form.')),
                ('type', models.CharField(choices=[('STR', 'Text'), ('TXT', 'Multi-line text'), ('INT', 'Whole number'), ('DEC', 'Decimal number'), ('BOOL', 'Yes or no'), ('PWD', 'Password'), ('ETXT', 'Secret multi-line text'), ('JSON', 'JSON')], default='STR', max_length=4)),
                ('required', models.BooleanField(default=False)),
                ('default', common.fields.EncryptedJSONField(blank=True, null=True)),
                ('options', models.JSONField(blank=True, default=list)),
                ('allow_multiple', models.BooleanField(default=False, help_text='The value is a list.')),
                ('minimum', models.FloatField(blank=True, help_text='The least number, or the shortest text.', null=True)),
                ('maximum', models.FloatField(blank=True, help_text='The greatest number, or the longest text.', null=True)),
                ('pattern', models.CharField(blank=True, help_text='A regular expression that the whole text must match.', max_length=500)),
            ],
            options={
                'ordering': ['name'],
                'abstract': False,
            },
        ),
        migrations.CreateModel(
            name='ResourceHandler',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('global_id', models.CharField(editable=False, max_length=20, unique=True, verbose_name='ID')),
                ('name', models.CharField(max_length=200, unique=True)),
                ('type', models.CharField(choices=[('aws', 'Amazon Web Services'), ('azure', 'Azure')], max_length=10)),
                ('serviceaccount', common.fields.EncryptedTextField(blank=True, default='')),
                ('servicepasswd', common.fields.EncryptedTextField(blank=True, default='')),
                ('role_arn', models.CharField(blank=True, max_length=2048, verbose_name='role ARN')),
                ('client_id', models.CharField(blank=True, max_length=200, verbose_name='client ID')),
                ('secret', common.fields.EncryptedTextField(blank=True, default='')),
                ('azure_tenant_id', models.CharField(blank=True, max_length=200, verbose_name='tenant ID')),
                ('endpoint_url', models.CharField(blank=True, help_text='Only for a private or emulated cloud.', max_length=500, verbose_name='endpoint URL')),
            ],
            options={
                'ordering': ['name'],
                'abstract': False,
            },
        ),
        migrations.CreateModel(
            name='Environment',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('global_id', models.CharField(editable=False, max_length=20, unique=True, verbose_name='ID')),
                ('name', models.CharField(max_length=200, unique=True)),
                ('description', models.TextField(blank=True)),
                ('parameters', common.fields.EncryptedJSONField(blank=True, default=dict)),
                ('groups', models.ManyToManyField(blank=True, help_text='With none ticked, every group may use it.', related_name='environments', to='accounts.group')),
                ('resource_handler', models.ForeignKey(blank=True, null=True, on_delete=django.db.models.deletion.PROTECT, related_name='environments', to='infrastructure.resourcehandler')),
            ],
            options={
                'ordering': ['name'],
                'abstract': False,
            },
        ),
    ]
